/* Fencing the caller's transaction with a token. */
#ifndef HOLDFAST_SQL_ROWS_FENCE_H
#define HOLDFAST_SQL_ROWS_FENCE_H

#include "store/row.h"
#include "store/sql/part.h"

extern const struct hfi_sql_part hfi_sql_fence_part;

/* The check_fence() of hfi_row_ops. */
hf_status hfi_sql_check_fence(struct hfi_store *store, const struct hfi_row_terms *terms,
                              const char *name, int64_t token);

#endif
