/* Changing a hold, in holdfast's own layout and in the peers'. */
#ifndef HOLDFAST_REDIS_AMEND_H
#define HOLDFAST_REDIS_AMEND_H

#include "store/store.h"

/* As in struct hfi_store_ops. */
hf_status hfi_redis_native_amend(struct hfi_store *store, const struct hfi_claim *claim,
                                 const struct hfi_amendment *amendment,
                                 const struct hfi_call *call);
hf_status hfi_redis_peer_amend(struct hfi_store *store, const struct hfi_claim *claim,
                               const struct hfi_amendment *amendment, const struct hfi_call *call);

#endif
