#ifndef HOLDFAST_SQL_LISTING_H
#define HOLDFAST_SQL_LISTING_H

#include "store/sql/request.h"

/* Visits the live claims that a query gives. It has the columns and the order of list.sql, and no
 * parameters. */
hf_status hfi_sql_visit_claims(struct hfi_store *store, const char *query, struct hfi_pool *pool,
                               struct hfi_visitor *visitor, const struct hfi_call *call);

#endif
