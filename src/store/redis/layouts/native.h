/* holdfast's own layout, which keeps every promise. lua/format.lua describes what it stores. */
#ifndef HOLDFAST_REDIS_NATIVE_H
#define HOLDFAST_REDIS_NATIVE_H

#include "store/redis/layouts/layout.h"

/* As in struct hfi_redis_layout. */
hf_status hfi_redis_native_write_claim(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                       const struct hfi_claim *claim, const struct hfi_ask *ask);
hf_status hfi_redis_native_read_claim(struct hfi_store *store, const redisReply *reply,
                                      struct hfi_claim *claim, const struct hfi_ask *ask,
                                      struct hfi_answer *answer);
void hfi_redis_native_write_release(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                    const struct hfi_claim *claim);
void hfi_redis_native_write_renewal(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                    struct hfi_renewal *renewal);

/* Writes "MODE+LIMIT PID HOST LABEL", and returns its size. */
size_t hfi_redis_native_holder(char holder[HFI_REDIS_HOLDER_SIZE], const struct hfi_claim *claim);

/* hfi_redis_listen() on the channels that tell this client of its grants of `name`. */
int64_t hfi_redis_native_listen(struct hfi_store *store, const char *name, int64_t retry_ms);

#endif
