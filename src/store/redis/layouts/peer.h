/* Taking, renewing and releasing a lock in a peer's layout. None has a queue: a waiter leaves
 * nothing on the store, and races for the lock when it falls free. */
#ifndef HOLDFAST_REDIS_PEER_H
#define HOLDFAST_REDIS_PEER_H

#include "store/store.h"

hf_status hfi_redis_peer_claim(struct hfi_store *store, struct hfi_claim *claim,
                               const struct hfi_ask *ask, struct hfi_answer *answer,
                               const struct hfi_call *call);
hf_status hfi_redis_peer_release(struct hfi_store *store, const struct hfi_claim *claim,
                                 const struct hfi_call *call);
hf_status hfi_redis_peer_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                               const struct hfi_call *call);

#endif
