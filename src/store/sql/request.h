/* One operation on holdfast's own tables. They are created if missing, a newer format is refused,
 * and a transaction that the database rolled back after a conflict is run again. */
#ifndef HOLDFAST_SQL_REQUEST_H
#define HOLDFAST_SQL_REQUEST_H

#include "base/text.h"
#include "store/sql/connection.h"
#include "store/sql/part.h"

struct hfi_sql_request {
    /* One of these three. */
    const struct hfi_sql_routine *routine;
    const char *query;                 /* which may use macros */
    const struct hfi_sql_calls *calls; /* whose caller checks the format in each row */

    const struct hfi_sql_part *part; /* of the schema that it needs; NULL for the base */
    struct hfi_pool *pool;           /* NULL for that of locks and records */
    const struct hfi_sql_value *values;
    size_t count;
    size_t columns; /* of the result, whose first is the stored format */
    bool once;      /* it must not apply twice, so a lost reply is HF_IN_DOUBT */
    /* A missing table is HF_NOT_FOUND, and stays missing. */
    bool creates_nothing;
    /* Once it is on its way to a server, it gets a whole timeout=, and no cancel ends it. */
    bool heard_out;
    /* The routine removes what it returns, so its result counts even if no replica confirmed it. */
    bool takes;
    /* The routine waits for a synchronous replica even if it changes nothing: it may have found the
     * change made by an earlier request, which was never confirmed. */
    bool confirm_reads;
    int64_t lease_ms;          /* the shortest that it grants or extends; 0 for the client's own */
    bool renews_holds;         /* see hfi_sql_check_address() */
    bool *unsent;              /* if not NULL, is told whether the request got no connection */
    enum hfi_sql_fault *fault; /* if not NULL, is told why a request that was sent failed */
};

/* Sets `values` and `count` in a request's initializer. */
#define HFI_SQL_VALUES(array) .values = (array), .count = sizeof(array) / sizeof *(array)

/* The values with which a routine about one name starts: :space, :name and :bucket. */
#define HFI_SQL_NAME(store, name)                                                                  \
    hfi_sql_string(HFI_SQL_BYTES, (store)->space), hfi_sql_string(HFI_SQL_BYTES, (name)),          \
        hfi_sql_number(hfi_bucket(name))

/* On success the result has at least one row, and on failure it is empty. */
hf_status hfi_sql_run(struct hfi_store *store, const struct hfi_sql_request *request,
                      struct hfi_sql_result *result, const struct hfi_call *call);

/* The status for the :outcome in a routine's row. */
hf_status hfi_sql_outcome(const struct hfi_sql_cell *row);

/* Runs a routine whose only result is its outcome. */
hf_status hfi_sql_run_for_outcome(struct hfi_store *store, struct hfi_sql_request request,
                                  const struct hfi_call *call);

hf_status hfi_sql_malformed(void);

/* After a KILL QUERY, MySQL and MariaDB give NULL for each subquery among a query's columns, and
 * may send the row with no error. So such a query ends its columns with {not_killed}, a subquery
 * that is otherwise never NULL. Given that cell, this is HF_UNAVAILABLE for a killed query. */
hf_status hfi_sql_check_not_killed(const struct hfi_sql_cell *last);

hf_status hfi_sql_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
hf_status hfi_sql_find_schema(struct hfi_store *store, const struct hfi_call *call);

#endif
