/* Keeping many holds, or many waiters, of the native layout alive with one script. */
#ifndef HOLDFAST_REDIS_NATIVE_LEASES_H
#define HOLDFAST_REDIS_NATIVE_LEASES_H

#include "store/store.h"

hf_status hfi_redis_native_renew(struct hfi_store *store, struct hfi_renewal *renewals,
                                 size_t count, const struct hfi_call *call);
hf_status hfi_redis_native_keep_waiting(struct hfi_store *store, struct hfi_step *steps,
                                        size_t count, const struct hfi_call *call);

#endif
