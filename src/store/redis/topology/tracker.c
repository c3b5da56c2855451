#include "store/redis/topology/tracker.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "store/redis/topology/tracking.h"

static struct hfi_redis_tracked *add(struct hfi_redis_tracker *tracker, const char *key,
                                     const char *name)
{
    size_t length = strlen(key);
    struct hfi_redis_tracked *it = calloc(1, sizeof *it + length + 1 + strlen(name) + 1);
    if (!it)
        return NULL;
    it->name = stpcpy(it->key, key) + 1;
    stpcpy(it->name, name);
    HASH_ADD_KEYPTR(hh, tracker->keys, it->key, length, it);
    if (it->hh.tbl)
        return it;
    free(it);
    return NULL;
}

bool hfi_redis_track(struct hfi_redis *redis, const char *key, const char *name)
{
    struct hfi_redis_tracker *tracker = redis->tracker;
    struct hfi_redis_tracked *it;
    pthread_mutex_lock(&tracker->mutex);
    HASH_FIND_STR(tracker->keys, key, it);
    if (!it && hfi_redis_poller_start(&tracker->poller, "tracker", hfi_redis_run_tracking, tracker))
        it = add(tracker, key, name);
    bool tracked = it && it->tracked;
    if (it)
        it->watched = true;
    if (it && !tracked && !it->wanted) {
        it->wanted = true;
        eventfd_write(tracker->poller.nudge, 1);
    }
    pthread_mutex_unlock(&tracker->mutex);
    return tracked;
}

void hfi_redis_untrack(struct hfi_redis *redis, const char *key)
{
    struct hfi_redis_tracker *tracker = redis->tracker;
    struct hfi_redis_tracked *it;
    pthread_mutex_lock(&tracker->mutex);
    HASH_FIND_STR(tracker->keys, key, it);
    if (it)
        it->watched = false;
    pthread_mutex_unlock(&tracker->mutex);
}

hf_status hfi_redis_tracker_new(struct hfi_redis *redis)
{
    redis->tracker = malloc(sizeof *redis->tracker);
    if (!redis->tracker)
        return hfi_no_memory();
    *redis->tracker = (struct hfi_redis_tracker){.redis = redis, .poller = HFI_REDIS_POLLER_INIT};
    pthread_mutex_init(&redis->tracker->mutex, NULL);
    return HF_OK;
}

void hfi_redis_tracker_free(struct hfi_redis_tracker *tracker)
{
    if (!tracker)
        return;
    hfi_redis_poller_end(&tracker->poller);
    struct hfi_redis_tracked *it = tracker->keys;
    HASH_CLEAR(hh, tracker->keys);
    for (struct hfi_redis_tracked *next; it; it = next) {
        next = it->hh.next;
        free(it);
    }
    pthread_mutex_destroy(&tracker->mutex);
    free(tracker);
}
