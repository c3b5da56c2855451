/* The inside of the listener: listener.c keeps the table of subscriptions, and the thread in feed.c
 * makes the servers match it. */
#ifndef HOLDFAST_REDIS_FEED_H
#define HOLDFAST_REDIS_FEED_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "store/redis/node.h"

struct hfi_redis_subscription {
    UT_hash_handle hh;
    struct hfi_redis_feed *feed; /* where it was sent, or NULL */
    bool confirmed;              /* never, if an ACL refuses it */
    hfi_time kept_until;
    bool has_name;
    char name[HF_NAME_MAX + 1]; /* empty for several */
    char channel[];
};

struct hfi_redis_listener {
    struct hfi_redis *redis;
    pthread_mutex_t mutex;
    struct hfi_redis_subscription *subscriptions; /* only the thread removes them */
    bool started;
    pthread_t thread;
    hf_cancel *stop;
    int nudge; /* an eventfd: there is a new subscription, or it is time to stop */
    struct hfi_redis_feed *feeds; /* the thread's own: one for each node that it listens to */
};

void *hfi_redis_run_feeds(void *listener);

/* Wakes the waiters. `message` is NULL if the subscription has only started. Call it without the
 * mutex. */
void hfi_redis_announce(struct hfi_redis_listener *listener,
                        struct hfi_redis_subscription *subscription, char *message);

#endif
