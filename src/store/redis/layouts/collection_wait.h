/* Pops that wait. */
#ifndef HOLDFAST_REDIS_COLLECTION_WAIT_H
#define HOLDFAST_REDIS_COLLECTION_WAIT_H

#include "store/collection.h"

/* As in struct hfi_collection_ops. */
hf_status hfi_redis_collection_await(struct hfi_store *store, const char *name, int64_t wait_ms,
                                     const struct hfi_call *call);
hf_status hfi_redis_collection_await_turn(struct hfi_store *store, const char *name,
                                          int64_t wait_ms, hfi_time *turn_end,
                                          const struct hfi_call *call);
void hfi_redis_collection_pass_turn(struct hfi_store *store, const char *name, hfi_time turn_end,
                                    const struct hfi_call *call);

#endif
