/* Asking a server about itself. */
#ifndef HOLDFAST_REDIS_HEALTH_H
#define HOLDFAST_REDIS_HEALTH_H

#include "store/store.h"

hf_status hfi_redis_ping(struct hfi_store *store, const struct hfi_call *call);
hf_status hfi_redis_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
hf_status hfi_redis_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call);

#endif
