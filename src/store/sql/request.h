/* One operation on holdfast's own tables. They are created if missing, a newer format is refused,
 * and a transaction that the database rolled back after a conflict is run again. */
#ifndef HOLDFAST_SQL_REQUEST_H
#define HOLDFAST_SQL_REQUEST_H

#include "store/sql/connection.h"
#include "store/sql/routine.h"

struct hfi_sql_request {
    const struct hfi_sql_routine *routine; /* either this ... */
    const char *query;                     /* ... or this, which may use macros */
    const struct hfi_sql_value *values;
    size_t count;
    size_t columns; /* of the result, whose first is the stored format */
    bool once;      /* it must not apply twice, so a lost reply is HF_IN_DOUBT */
    /* The routine waits for a synchronous replica even if it changes nothing: it may have found the
     * change made by an earlier request, which was never confirmed. */
    bool confirm_reads;
    int64_t lease_ms; /* the shortest that it grants or extends; 0 for the client's own */
    bool *unsent;     /* if not NULL, is told whether the request got no connection */
};

/* Sets `values` and `count` in a request's initializer. */
#define HFI_SQL_VALUES(array) .values = (array), .count = sizeof(array) / sizeof *(array)

/* On success the result has at least one row, and on failure it is empty. */
hf_status hfi_sql_run(struct hfi_store *store, const struct hfi_sql_request *request,
                      struct hfi_sql_result *result, const struct hfi_call *call);

/* The status for a routine's :outcome, which is its second column. */
hf_status hfi_sql_outcome(const struct hfi_sql_result *result);

hf_status hfi_sql_malformed(void);

hf_status hfi_sql_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
hf_status hfi_sql_schema(struct hfi_store *store, char **script);

#endif
