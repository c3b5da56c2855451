/* Many claims and releases of the native layout in one script, lua/batch.lua. */
#ifndef HOLDFAST_REDIS_NATIVE_BATCH_H
#define HOLDFAST_REDIS_NATIVE_BATCH_H

#include "store/store.h"

hf_status hfi_redis_native_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                                 const struct hfi_call *call);

#endif
