#include "store/redis/topology/listener.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "store/redis/topology/subscriber.h"

enum { KEPT_MS = 10000, POLL_MS = 50 };

static bool start(struct hfi_redis_listener *listener)
{
    return hfi_redis_poller_start(&listener->poller, "listener", hfi_redis_run_subscribers,
                                  listener);
}

static struct hfi_redis_subscription *subscribe(struct hfi_redis_listener *listener,
                                                const char *channel, const char *name)
{
    size_t length = strlen(channel);
    struct hfi_redis_subscription *it = start(listener) ? calloc(1, sizeof *it + length + 1) : NULL;
    if (!it)
        return NULL;
    memcpy(it->channel, channel, length + 1);
    if (name)
        memcpy(it->name, name, strlen(name) + 1);
    HASH_ADD_KEYPTR(hh, listener->subscriptions, it->channel, length, it);
    if (!it->hh.tbl) {
        free(it);
        return NULL;
    }
    eventfd_write(listener->poller.nudge, 1);
    return it;
}

/* Returns whether the server has confirmed the subscription. */
static bool keep(struct hfi_redis_listener *listener, const char *channel, const char *name,
                 bool grants, bool in_slot)
{
    struct hfi_redis_subscription *found;
    pthread_mutex_lock(&listener->mutex);
    HASH_FIND_STR(listener->subscriptions, channel, found);
    if (!found && (found = subscribe(listener, channel, name))) {
        found->grants = grants;
        found->in_slot = in_slot;
    }
    if (found)
        found->kept_until = hfi_after(hfi_now(), KEPT_MS);
    if (found && name && strcmp(found->name, name) != 0)
        *found->name = '\0';
    bool confirmed = found && found->confirmed;
    pthread_mutex_unlock(&listener->mutex);
    return confirmed;
}

int64_t hfi_redis_listen(struct hfi_redis *redis, const char *channel, const char *name,
                         int64_t retry_ms)
{
    bool listening = keep(redis->listener, channel, name, !name, false);
    return listening || (retry_ms > 0 && retry_ms < POLL_MS) ? retry_ms : POLL_MS;
}

void hfi_redis_listen_in_slot(struct hfi_redis *redis, const char *channel, const char *name,
                              bool grants)
{
    keep(redis->listener, channel, name, grants, true);
}

hf_status hfi_redis_listener_new(struct hfi_redis *redis)
{
    redis->listener = malloc(sizeof *redis->listener);
    if (!redis->listener)
        return hfi_no_memory();
    *redis->listener = (struct hfi_redis_listener){.redis = redis, .poller = HFI_REDIS_POLLER_INIT};
    pthread_mutex_init(&redis->listener->mutex, NULL);
    return HF_OK;
}

void hfi_redis_listener_free(struct hfi_redis_listener *listener)
{
    if (!listener)
        return;
    hfi_redis_poller_end(&listener->poller);
    struct hfi_redis_subscription *it = listener->subscriptions;
    HASH_CLEAR(hh, listener->subscriptions);
    for (struct hfi_redis_subscription *next; it; it = next) {
        next = it->hh.next;
        free(it);
    }
    pthread_mutex_destroy(&listener->mutex);
    free(listener);
}
