/* Reading collections. Each read is one SELECT, which takes no lock. */
#ifndef HOLDFAST_SQL_COLLECTIONS_READ_H
#define HOLDFAST_SQL_COLLECTIONS_READ_H

#include "store/sql/collections/schema.h"

/* As hfi_sql_run(). It frees the query. */
hf_status hfi_sql_select(struct hfi_sql *sql, struct hfi_sql_text *query, size_t columns,
                         struct hfi_sql_result *result, const struct hfi_call *call);

/* The columns of a collection's row, which are NULL but for the first if it has none. */
enum {
    HFI_SQL_HEAD_KIND = 1,
    HFI_SQL_HEAD_NUMBER,
    HFI_SQL_HEAD_ID,
    HFI_SQL_HEAD_FRONT,
    HFI_SQL_HEAD_COLUMNS
};

/* On HF_OK the caller frees the result. */
hf_status hfi_sql_read_head(struct hfi_sql *sql, const char *name, enum hfi_sql_kind kind,
                            struct hfi_sql_result *head, const struct hfi_call *call);

/* A size, or a counter's value. */
hf_status hfi_sql_read_number(struct hfi_sql *sql, const char *name, enum hfi_sql_kind kind,
                              int64_t *number, const struct hfi_call *call);

hf_status hfi_sql_read_element(struct hfi_sql *sql, const char *name, int64_t index,
                               hf_element *element, const struct hfi_call *call);

/* `value` may be NULL. */
hf_status hfi_sql_read_entry(struct hfi_sql *sql, const char *name, enum hfi_sql_kind kind,
                             struct hfi_bytes key, hf_element *value, const struct hfi_call *call);

#endif
