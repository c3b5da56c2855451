/* Changing a hold. Its routine is a part of the schema by itself, since the base may be older. */
#ifndef HOLDFAST_SQL_AMEND_H
#define HOLDFAST_SQL_AMEND_H

#include "store/sql/part.h"

extern const struct hfi_sql_part hfi_sql_amend_part;

/* As in struct hfi_store_ops. */
hf_status hfi_sql_amend(struct hfi_store *store, const struct hfi_claim *claim,
                        const struct hfi_amendment *amendment, const struct hfi_call *call);

#endif
