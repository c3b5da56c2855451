/* Updating rows of the user's own tables. */
#ifndef HOLDFAST_SQL_ROWS_UPDATE_H
#define HOLDFAST_SQL_ROWS_UPDATE_H

#include "store/row.h"

/* The attempt() of hfi_row_ops. */
hf_status hfi_sql_update_rows(struct hfi_store *store, struct hfi_row_update *update);

#endif
