/* Extending the leases of many claims at once. The logic is in routines/renew.sql. */
#ifndef HOLDFAST_SQL_RENEWALS_H
#define HOLDFAST_SQL_RENEWALS_H

#include "store/sql/request.h"

/* The claims are all those of locks, or all deliveries of tasks. */
hf_status hfi_sql_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                        const struct hfi_call *call);

/* Extends up to HFI_BATCH_MAX claims, granted or not. `lease_ms` and `renews_holds` are as in a
 * request. */
hf_status hfi_sql_extend(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         int64_t lease_ms, bool renews_holds, const struct hfi_call *call);

#endif
