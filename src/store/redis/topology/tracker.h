/* Hearing of changes to keys, whoever makes them, through the server's client tracking. The thread
 * and its connections start at the first key. */
#ifndef HOLDFAST_REDIS_TRACKER_H
#define HOLDFAST_REDIS_TRACKER_H

#include "store/redis/wire/state.h"

hf_status hfi_redis_tracker_new(struct hfi_redis *redis);
void hfi_redis_tracker_free(struct hfi_redis_tracker *tracker);

/* Asks for hfi_changed() on `name` at the key's next change. It never blocks, and returns whether
 * the server is tracking the key already. If not, hfi_changed() also comes when it starts to. */
bool hfi_redis_track(struct hfi_redis *redis, const char *key, const char *name);
void hfi_redis_untrack(struct hfi_redis *redis, const char *key);

#endif
