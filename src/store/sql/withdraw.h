/* The store's withdraw(), whose routine is a part of the schema by itself. */
#ifndef HOLDFAST_SQL_WITHDRAW_H
#define HOLDFAST_SQL_WITHDRAW_H

#include "store/sql/part.h"

extern const struct hfi_sql_part hfi_sql_withdraw_part;

hf_status hfi_sql_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call);

#endif
