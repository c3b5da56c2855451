/* The table of operations that the three SQL stores share. */
#ifndef HOLDFAST_SQL_STORE_H
#define HOLDFAST_SQL_STORE_H

#include "store/sql/sql.h"

/* The last step in opening a SQL store. */
hf_status hfi_sql_open(struct hfi_sql *sql, const struct hfi_sql_dialect *dialect,
                       struct hfi_url *url);

/* The whole of opening one without a URL. */
hf_status hfi_sql_open_bare(struct hfi_sql *sql, const struct hfi_sql_dialect *dialect);

#endif
