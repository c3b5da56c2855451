#include "store/redis/topology/subscriber.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "store/redis/topology/discovery.h"
#include "store/redis/wire/reply.h"

enum { TIDY_MS = 1000, FIRST_PAUSE_MS = 8, QUIET_MS = 1000 };

struct hfi_redis_subscriber {
    struct hfi_redis_subscriber *next;
    struct hfi_redis_node *node;
    struct hfi_redis_session *session; /* NULL while it is not connected */
    bool wanted;
    bool pinged;
    hfi_time heard_at;
    hfi_time opened_at;
    hfi_time retry_at;
    unsigned failures;
};

static struct hfi_call new_call(const struct hfi_redis_listener *listener)
{
    return hfi_store_own_call(&listener->redis->base, listener->poller.stop);
}

/* The primary for the channel's slot. But PUBLISH usually reaches every node of a Cluster, so the
 * channel for all of a client's grants leaves a silent node, and stays on any that serves it. */
static struct hfi_redis_node *node_for(struct hfi_redis *redis,
                                       const struct hfi_redis_subscription *it)
{
    struct hfi_redis_node *node = hfi_redis_route_now(redis, it->channel);
    if (!hfi_redis_is_cluster(redis))
        return node;
    /* Connecting to a silent node would hold up the messages from the others. */
    if (it->in_slot && !it->subscriber && node && hfi_redis_is_silent(node))
        return NULL;
    if (it->in_slot || !it->grants)
        return node;
    if (it->subscriber && !it->subscriber->node->deposed)
        node = it->subscriber->node;
    struct hfi_redis_node *other =
        node && hfi_redis_is_silent(node) ? hfi_redis_responsive_primary(redis) : NULL;
    return other ? other : node;
}

static struct hfi_redis_subscriber *subscriber_for(struct hfi_redis_listener *listener,
                                                   const struct hfi_redis_subscription *it)
{
    struct hfi_redis_node *node = node_for(listener->redis, it);
    struct hfi_redis_subscriber **link = &listener->subscribers;
    while (*link && (*link)->node != node)
        link = &(*link)->next;
    if (node && !*link && (*link = calloc(1, sizeof **link)))
        (*link)->node = node;
    return *link;
}

/* A peer may announce a release with SPUBLISH. */
static bool has_both_kinds(const struct hfi_redis_subscription *it)
{
    return !it->grants && !it->in_slot && hfi_redis_is_cluster(it->subscriber->node->redis);
}

/* The sharded kind goes first, so that the plain one's reply vouches for both. */
static void tell(struct hfi_redis_subscription *it, const char *sharded, const char *plain)
{
    struct hfi_redis_connection *connection = it->subscriber->session->connection;
    hf_status status = HF_OK;
    if (has_both_kinds(it))
        status = hfi_redis_append(connection, 2, (const char *[]){sharded, it->channel}, NULL);
    if (status == HF_OK)
        status = hfi_redis_append(connection, 2, (const char *[]){plain, it->channel}, NULL);
    connection->failed |= status != HF_OK;
}

/* Queues the commands that put each subscription on its node. */
static void place(struct hfi_redis_listener *listener)
{
    for (struct hfi_redis_subscriber *subscriber = listener->subscribers; subscriber;
         subscriber = subscriber->next)
        subscriber->wanted = false;
    hfi_time now = hfi_now();
    pthread_mutex_lock(&listener->mutex);
    for (struct hfi_redis_subscription *next, *it = listener->subscriptions; it; it = next) {
        next = it->hh.next;
        bool lapsed = now >= it->kept_until;
        struct hfi_redis_subscriber *subscriber = lapsed ? NULL : subscriber_for(listener, it);
        if (it->subscriber && it->subscriber != subscriber) {
            tell(it, "SUNSUBSCRIBE", "UNSUBSCRIBE");
            it->subscriber = NULL;
            it->confirmed = false;
        }
        if (subscriber)
            subscriber->wanted = true;
        if (subscriber && subscriber->session && !it->subscriber) {
            it->subscriber = subscriber;
            tell(it, "SSUBSCRIBE", "SUBSCRIBE");
        }
        if (lapsed) {
            HASH_DEL(listener->subscriptions, it);
            free(it);
        }
    }
    pthread_mutex_unlock(&listener->mutex);
}

static void put_off(struct hfi_redis_subscriber *subscriber)
{
    int64_t ms = hfi_min((int64_t)FIRST_PAUSE_MS << hfi_min(subscriber->failures++, 10), TIDY_MS);
    subscriber->retry_at = hfi_after(hfi_now(), ms);
}

static void drop(struct hfi_redis_listener *listener, struct hfi_redis_subscriber *subscriber)
{
    hfi_redis_session_close(subscriber->session);
    subscriber->session = NULL;
    if (hfi_now() >= hfi_after(subscriber->opened_at, TIDY_MS)) /* it lasted */
        subscriber->failures = 0;
    put_off(subscriber);
    pthread_mutex_lock(&listener->mutex);
    for (struct hfi_redis_subscription *it = listener->subscriptions; it; it = it->hh.next) {
        if (it->subscriber == subscriber) {
            it->subscriber = NULL;
            it->confirmed = false;
        }
    }
    pthread_mutex_unlock(&listener->mutex);
    hfi_wake_name(&listener->redis->base, NULL);
}

/* Returns whether it has just connected. */
static bool connect_subscriber(struct hfi_redis_listener *listener,
                               struct hfi_redis_subscriber *subscriber)
{
    if (subscriber->session || !subscriber->wanted || hfi_now() < subscriber->retry_at)
        return false;
    struct hfi_call call = new_call(listener);
    if (hfi_redis_reach(subscriber->node, &subscriber->session, &call) != HF_OK) {
        put_off(subscriber);
        return false;
    }
    subscriber->heard_at = subscriber->opened_at = hfi_now();
    subscriber->pinged = false;
    return true;
}

/* On a Cluster, no request may be going to this node, so nothing else would notice its death. */
static void probe(struct hfi_redis_subscriber *subscriber, const struct hfi_call *call)
{
    if (!subscriber->wanted || !hfi_redis_is_cluster(subscriber->node->redis) ||
        hfi_now() < hfi_after(subscriber->heard_at, QUIET_MS))
        return;
    if (subscriber->pinged) {
        subscriber->node->silent_at = hfi_now();
        hfi_redis_check_primary(subscriber->node, call);
    } else {
        hfi_redis_append(subscriber->session->connection, 1, (const char *[]){"PING"}, NULL);
    }
    subscriber->pinged = true;
    subscriber->heard_at = hfi_now();
}

/* Returns when it is next needed. */
static hfi_time tidy(struct hfi_redis_listener *listener)
{
    place(listener);
    bool connected = false;
    for (struct hfi_redis_subscriber *subscriber = listener->subscribers; subscriber;
         subscriber = subscriber->next)
        connected |= connect_subscriber(listener, subscriber);
    if (connected)
        place(listener);

    hfi_time next = hfi_after(hfi_now(), TIDY_MS);
    for (struct hfi_redis_subscriber *subscriber = listener->subscribers; subscriber;
         subscriber = subscriber->next) {
        struct hfi_call call = new_call(listener);
        if (subscriber->session) {
            probe(subscriber, &call);
            if (subscriber->session->connection->failed ||
                hfi_redis_flush(subscriber->session->connection, &call) != HF_OK)
                drop(listener, subscriber);
        }
        if (subscriber->wanted && !subscriber->session)
            next = hfi_min(next, subscriber->retry_at);
    }
    return next;
}

/* The waiter has to confirm a grant that the replicas may not have yet, or that a server may have
 * made too soon after a restart. */
static void take_grant(struct hfi_redis *redis, char *message)
{
    const char *id = strsep(&message, " ");
    int64_t token;
    if (message && hfi_parse_int(message, &token))
        hfi_wake(&redis->base, id, redis->replicated || redis->restart_wait_ms ? 0 : token);
}

/* Wakes the waiters. `message` is NULL if the subscription has only started. */
static void announce(struct hfi_redis_listener *listener,
                     struct hfi_redis_subscription *subscription, char *message)
{
    struct hfi_redis *redis = listener->redis;
    if (message && subscription->grants) {
        take_grant(redis, message);
        return;
    }
    /* A server that is not sharded has missed nothing on this channel. */
    if (!message && subscription->in_slot && redis->standalone && !redis->sharded)
        return;
    char name[HF_NAME_MAX + 1];
    pthread_mutex_lock(&listener->mutex);
    memcpy(name, subscription->name, sizeof name);
    pthread_mutex_unlock(&listener->mutex);
    if (*name)
        hfi_wake_name(&redis->base, name);
    else
        listener->wake_all = true;
}

/* False if the node has given up the slot of a sharded channel. */
static bool dispatch(struct hfi_redis_listener *listener, struct hfi_redis_subscriber *subscriber,
                     const redisReply *reply)
{
    bool message = hfi_redis_reply_is(reply, "sss");
    if (!message && !hfi_redis_reply_is(reply, "ssi"))
        return !hfi_redis_reply_says(reply, "MOVED ") &&
               !hfi_redis_reply_says(reply, "CLUSTERDOWN");
    const char *kind = reply->element[0]->str;
    struct hfi_redis_subscription *found;
    pthread_mutex_lock(&listener->mutex);
    HASH_FIND(hh, listener->subscriptions, reply->element[1]->str, reply->element[1]->len, found);
    bool here = found && found->subscriber == subscriber;
    bool evicted = here && found->confirmed && strcmp(kind, "sunsubscribe") == 0;
    /* A server may take SUBSCRIBE for the sharded kind, and say so. */
    bool begun = here && (strcmp(kind, "subscribe") == 0 ||
                          (strcmp(kind, "ssubscribe") == 0 && !has_both_kinds(found)));
    if (begun)
        found->confirmed = true;
    pthread_mutex_unlock(&listener->mutex);
    if (found && (message || begun))
        announce(listener, found, message ? reply->element[2]->str : NULL);
    return !evicted;
}

/* Takes what has arrived, and returns false if the subscriber was dropped. */
static bool drain(struct hfi_redis_listener *listener, struct hfi_redis_subscriber *subscriber,
                  hfi_time until, bool *more)
{
    redisReply *reply;
    bool in_place = true;
    while (in_place && hfi_redis_read_now(subscriber->session->connection, &reply) == HF_OK) {
        /* An old primary's message could grant what the new one has not. */
        if (subscriber->node->deposed ||
            hfi_redis_is_outdated(subscriber->node, &subscriber->session->greeting)) {
            freeReplyObject(reply);
            drop(listener, subscriber);
            return false;
        }
        if (!reply)
            return true;
        subscriber->heard_at = hfi_now();
        subscriber->pinged = false;
        in_place = dispatch(listener, subscriber, reply);
        freeReplyObject(reply);
        if (in_place && (subscriber->heard_at >= until || hfi_cancelled(listener->poller.stop)))
            return *more = true;
    }
    drop(listener, subscriber);
    struct hfi_call call = new_call(listener);
    hfi_redis_check_primary(subscriber->node, &call);
    return false;
}

/* Returns whether it was nudged. */
static bool sleep_until(struct hfi_redis_listener *listener, hfi_time until)
{
    struct hfi_redis_sockets sockets = {0};
    for (struct hfi_redis_subscriber *subscriber = listener->subscribers; subscriber;
         subscriber = subscriber->next)
        if (subscriber->session)
            hfi_redis_sockets_add(&sockets, subscriber->session->connection->transport.fd);
    return hfi_redis_poller_sleep(&listener->poller, &sockets, until);
}

void *hfi_redis_run_subscribers(void *arg)
{
    struct hfi_redis_listener *listener = arg;
    hfi_time tidy_at = 0;
    while (!hfi_cancelled(listener->poller.stop)) {
        if (hfi_now() >= tidy_at)
            tidy_at = tidy(listener);
        bool more = false;
        for (struct hfi_redis_subscriber *subscriber = listener->subscribers; subscriber;
             subscriber = subscriber->next)
            if (subscriber->session && !drain(listener, subscriber, tidy_at, &more))
                tidy_at = 0;
        if (listener->wake_all)
            hfi_wake_name(&listener->redis->base, NULL);
        listener->wake_all = false;
        if (sleep_until(listener, more ? 0 : tidy_at))
            tidy_at = 0;
    }
    for (struct hfi_redis_subscriber *subscriber; (subscriber = listener->subscribers);) {
        listener->subscribers = subscriber->next;
        hfi_redis_session_close(subscriber->session);
        free(subscriber);
    }
    return NULL;
}
