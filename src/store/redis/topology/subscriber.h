/* The listener's thread. It keeps a connection to each node that has a wanted channel, makes the
 * servers' subscriptions match the listener's table, and wakes waiters as messages come. */
#ifndef HOLDFAST_REDIS_SUBSCRIBER_H
#define HOLDFAST_REDIS_SUBSCRIBER_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "store/redis/topology/node.h"
#include "store/redis/topology/poller.h"

struct hfi_redis_subscription {
    UT_hash_handle hh;
    struct hfi_redis_subscriber *subscriber; /* where it was sent, or NULL */
    bool confirmed;                          /* never, if an ACL refuses it */
    hfi_time kept_until;
    bool grants;                /* a message is "ID TOKEN" */
    bool in_slot;               /* from hfi_redis_listen_in_slot() */
    char name[HF_NAME_MAX + 1]; /* whose waiters it serves; empty for several */
    char channel[];
};

struct hfi_redis_listener {
    struct hfi_redis *redis;
    pthread_mutex_t mutex;
    struct hfi_redis_subscription *subscriptions; /* only the thread removes them */
    struct hfi_redis_poller poller;
    bool wake_all; /* the thread's own: every waiter is to be woken, once for all that has come */
    struct hfi_redis_subscriber
        *subscribers; /* the thread's own: one for each node that it listens to */
};

void *hfi_redis_run_subscribers(void *listener);

#endif
