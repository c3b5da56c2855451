/* holdfast's own layout, which keeps every promise. lua/format.lua describes what it stores. */
#ifndef HOLDFAST_REDIS_NATIVE_H
#define HOLDFAST_REDIS_NATIVE_H

#include "store/store.h"

hf_status hfi_redis_native_claim(struct hfi_store *store, struct hfi_claim *claim,
                                 const struct hfi_ask *ask, struct hfi_answer *answer,
                                 const struct hfi_call *call);
hf_status hfi_redis_native_release(struct hfi_store *store, const struct hfi_claim *claim,
                                   const struct hfi_call *call);
hf_status hfi_redis_native_renew(struct hfi_store *store, struct hfi_renewal *renewals,
                                 size_t count, const struct hfi_call *call);

#endif
