/* Watching a lock, in any layout. Every change to its claims writes its one key. */
#ifndef HOLDFAST_REDIS_WATCH_H
#define HOLDFAST_REDIS_WATCH_H

#include "store/store.h"

hf_status hfi_redis_watch(struct hfi_store *store, const char *name, int64_t *poll_ms,
                          const struct hfi_call *call);
void hfi_redis_unwatch(struct hfi_store *store, const char *name);

#endif
