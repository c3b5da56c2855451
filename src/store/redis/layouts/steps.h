/* Claims, releases and renewals in any layout, with a script for each. Several go as one pipeline.
 */
#ifndef HOLDFAST_REDIS_STEPS_H
#define HOLDFAST_REDIS_STEPS_H

#include "store/redis/layouts/layout.h"

/* As in struct hfi_store_ops. */
hf_status hfi_redis_claim(struct hfi_store *store, struct hfi_claim *claim,
                          const struct hfi_ask *ask, struct hfi_answer *answer,
                          const struct hfi_call *call);
hf_status hfi_redis_release(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call);
hf_status hfi_redis_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                          const struct hfi_call *call);
hf_status hfi_redis_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                          const struct hfi_call *call);

/* The last two for some of a call's steps or renewals, or none. */
hf_status hfi_redis_send_steps(struct hfi_store *store, struct hfi_step *const *steps, size_t count,
                               const struct hfi_call *call);
hf_status hfi_redis_send_renewals(struct hfi_store *store, struct hfi_renewal *const *renewals,
                                  size_t count, const struct hfi_call *call);

/* One block, for the caller to free, of `count` requests and then the room for their words. */
struct hfi_redis_request *hfi_redis_new_requests(size_t count,
                                                 struct hfi_redis_lock_request **locks);

/* These take a reply that is no error. */
void hfi_redis_end_step(struct hfi_store *store, struct hfi_step *step, const redisReply *reply);
hf_status hfi_redis_end_renewal(struct hfi_renewal *renewal, const redisReply *reply);

/* The flags for the requests of a batch whose last step is this. Releases are durable too, because
 * one that a failover forgot would leave the lock taken for a whole lease. */
static inline unsigned hfi_redis_step_flags(enum hfi_step_kind last)
{
    return last == HFI_STEP_CLAIM ? HFI_REDIS_DURABLE | HFI_REDIS_GRANT : HFI_REDIS_DURABLE;
}

typedef hf_status (*hfi_redis_batch_fn)(struct hfi_store *store, struct hfi_step *steps,
                                        size_t count, const struct hfi_call *call);

/* Runs `send` on a batch. restart_wait= can withhold claims, and must not hold back releases with
 * them, so with that setting each kind goes separately. */
hf_status hfi_redis_send_batch(hfi_redis_batch_fn send, struct hfi_store *store,
                               struct hfi_step *steps, size_t count, const struct hfi_call *call);

#endif
