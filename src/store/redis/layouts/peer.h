/* Taking, renewing and releasing a lock in a peer's layout. Only redisson-fair has a queue. In the
 * others a waiter leaves nothing on the store, and races for the lock when it falls free. */
#ifndef HOLDFAST_REDIS_PEER_H
#define HOLDFAST_REDIS_PEER_H

#include "store/redis/layouts/layout.h"

/* As in struct hfi_redis_layout. */
hf_status hfi_redis_peer_write_claim(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                     const struct hfi_claim *claim, const struct hfi_ask *ask);
hf_status hfi_redis_peer_read_claim(struct hfi_store *store, const redisReply *reply,
                                    struct hfi_claim *claim, const struct hfi_ask *ask,
                                    struct hfi_answer *answer);
void hfi_redis_peer_write_release(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                  const struct hfi_claim *claim);
void hfi_redis_peer_write_renewal(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                  struct hfi_renewal *renewal);

/* Refuses what the layout cannot do to a hold. */
hf_status hfi_redis_peer_check_amendment(const struct hfi_store *store,
                                         const struct hfi_claim *claim,
                                         const struct hfi_amendment *amendment);

#endif
