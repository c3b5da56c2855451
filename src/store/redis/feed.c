#include "store/redis/feed.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "store/redis/topology.h"

enum { TIDY_MS = 1000, FIRST_PAUSE_MS = 8, QUIET_MS = 1000, POLLED_MAX = 64, UNPOLLED_MS = 10 };

struct hfi_redis_feed {
    struct hfi_redis_feed *next;
    struct hfi_redis_node *node;
    struct hfi_redis_connection *connection;
    struct hfi_redis_greeting greeting;
    bool wanted;
    bool pinged;
    hfi_time heard_at;
    hfi_time opened_at;
    hfi_time retry_at;
    unsigned failures;
};

static struct hfi_call new_call(const struct hfi_redis_listener *listener)
{
    struct hfi_call call = hfi_store_own_call(&listener->redis->base, listener->stop);
    return call;
}

static struct hfi_redis_feed *feed_for(struct hfi_redis_listener *listener, const char *channel)
{
    struct hfi_redis_node *node = hfi_redis_route_now(listener->redis, channel);
    struct hfi_redis_feed **link = &listener->feeds;
    while (*link && (*link)->node != node)
        link = &(*link)->next;
    if (node && !*link && (*link = calloc(1, sizeof **link)))
        (*link)->node = node;
    return *link;
}

/* The sharded kind goes first, so that the plain one's reply vouches for both. */
static void tell(struct hfi_redis_subscription *it, const char *sharded, const char *plain)
{
    struct hfi_redis_connection *connection = it->feed->connection;
    hf_status status = HF_OK;
    if (it->has_name && hfi_redis_is_cluster(it->feed->node->redis))
        status = hfi_redis_append(connection, 2, (const char *[]){sharded, it->channel}, NULL);
    if (status == HF_OK)
        status = hfi_redis_append(connection, 2, (const char *[]){plain, it->channel}, NULL);
    connection->failed |= status != HF_OK;
}

/* Queues the commands that put each subscription on the primary for its channel's slot. */
static void place(struct hfi_redis_listener *listener)
{
    for (struct hfi_redis_feed *feed = listener->feeds; feed; feed = feed->next)
        feed->wanted = false;
    hfi_time now = hfi_now();
    pthread_mutex_lock(&listener->mutex);
    for (struct hfi_redis_subscription *next, *it = listener->subscriptions; it; it = next) {
        next = it->hh.next;
        bool lapsed = now >= it->kept_until;
        struct hfi_redis_feed *feed = lapsed ? NULL : feed_for(listener, it->channel);
        if (it->feed && it->feed != feed) {
            tell(it, "SUNSUBSCRIBE", "UNSUBSCRIBE");
            it->feed = NULL;
            it->confirmed = false;
        }
        if (feed)
            feed->wanted = true;
        if (feed && feed->connection && !it->feed) {
            it->feed = feed;
            tell(it, "SSUBSCRIBE", "SUBSCRIBE");
        }
        if (lapsed) {
            HASH_DEL(listener->subscriptions, it);
            free(it);
        }
    }
    pthread_mutex_unlock(&listener->mutex);
}

static void put_off(struct hfi_redis_feed *feed)
{
    int64_t ms = hfi_min((int64_t)FIRST_PAUSE_MS << hfi_min(feed->failures++, 10), TIDY_MS);
    feed->retry_at = hfi_after(hfi_now(), ms);
}

static void drop(struct hfi_redis_listener *listener, struct hfi_redis_feed *feed)
{
    hfi_redis_disconnect(feed->connection);
    feed->connection = NULL;
    if (hfi_now() >= hfi_after(feed->opened_at, TIDY_MS)) /* it lasted */
        feed->failures = 0;
    put_off(feed);
    pthread_mutex_lock(&listener->mutex);
    for (struct hfi_redis_subscription *it = listener->subscriptions; it; it = it->hh.next) {
        if (it->feed == feed) {
            it->feed = NULL;
            it->confirmed = false;
        }
    }
    pthread_mutex_unlock(&listener->mutex);
    hfi_wake_name(&listener->redis->base, NULL);
}

/* Returns whether it has just connected. */
static bool connect_feed(struct hfi_redis_listener *listener, struct hfi_redis_feed *feed)
{
    if (feed->connection || !feed->wanted || hfi_now() < feed->retry_at)
        return false;
    struct hfi_call call = new_call(listener);
    if (hfi_redis_meet(feed->node, &feed->connection, &feed->greeting, &(enum hfi_redis_fate){0},
                       &call) != HF_OK) {
        put_off(feed);
        return false;
    }
    feed->heard_at = feed->opened_at = hfi_now();
    feed->pinged = false;
    return true;
}

/* On a Cluster, no request may be going to this node, so nothing else would notice its death. */
static void probe(struct hfi_redis_feed *feed, const struct hfi_call *call)
{
    if (!feed->wanted || !hfi_redis_is_cluster(feed->node->redis) ||
        hfi_now() < hfi_after(feed->heard_at, QUIET_MS))
        return;
    if (feed->pinged)
        hfi_redis_check_primary(feed->node, call);
    else
        hfi_redis_append(feed->connection, 1, (const char *[]){"PING"}, NULL);
    feed->pinged = true;
    feed->heard_at = hfi_now();
}

/* Returns when it is next needed. */
static hfi_time tidy(struct hfi_redis_listener *listener)
{
    place(listener);
    bool connected = false;
    for (struct hfi_redis_feed *feed = listener->feeds; feed; feed = feed->next)
        connected |= connect_feed(listener, feed);
    if (connected)
        place(listener);

    hfi_time next = hfi_after(hfi_now(), TIDY_MS);
    for (struct hfi_redis_feed *feed = listener->feeds; feed; feed = feed->next) {
        struct hfi_call call = new_call(listener);
        if (feed->connection) {
            probe(feed, &call);
            if (feed->connection->failed || hfi_redis_flush(feed->connection, &call) != HF_OK)
                drop(listener, feed);
        }
        if (feed->wanted && !feed->connection)
            next = hfi_min(next, feed->retry_at);
    }
    return next;
}

/* False if the node has given up the slot of a sharded channel. */
static bool dispatch(struct hfi_redis_listener *listener, struct hfi_redis_feed *feed,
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
    bool here = found && found->feed == feed;
    bool evicted = here && found->confirmed && strcmp(kind, "sunsubscribe") == 0;
    bool begun = here && strcmp(kind, "subscribe") == 0;
    if (begun)
        found->confirmed = true;
    pthread_mutex_unlock(&listener->mutex);
    if (found && (message || begun))
        hfi_redis_announce(listener, found, message ? reply->element[2]->str : NULL);
    return !evicted;
}

/* Takes what has arrived, and returns false if the feed was dropped. */
static bool drain(struct hfi_redis_listener *listener, struct hfi_redis_feed *feed, hfi_time until,
                  bool *more)
{
    redisReply *reply;
    bool in_place = true;
    while (in_place && hfi_redis_read_now(feed->connection, &reply) == HF_OK) {
        /* An old primary's message could grant what the new one has not. */
        if (feed->node->deposed || hfi_redis_is_outdated(feed->node, &feed->greeting)) {
            freeReplyObject(reply);
            drop(listener, feed);
            return false;
        }
        if (!reply)
            return true;
        feed->heard_at = hfi_now();
        feed->pinged = false;
        in_place = dispatch(listener, feed, reply);
        freeReplyObject(reply);
        if (in_place && (feed->heard_at >= until || hfi_cancelled(listener->stop)))
            return *more = true;
    }
    drop(listener, feed);
    struct hfi_call call = new_call(listener);
    hfi_redis_check_primary(feed->node, &call);
    return false;
}

/* Returns whether it was nudged. */
static bool sleep_until(struct hfi_redis_listener *listener, hfi_time until)
{
    struct pollfd fds[POLLED_MAX] = {{listener->nudge, POLLIN, 0}};
    nfds_t count = 1;
    int64_t ms = hfi_max(until - hfi_now() + HFI_MS - 1, 0) / HFI_MS;
    for (struct hfi_redis_feed *feed = listener->feeds; feed; feed = feed->next) {
        if (feed->connection && count < POLLED_MAX)
            fds[count++] = (struct pollfd){feed->connection->fd, POLLIN, 0};
        else if (feed->connection)
            ms = hfi_min(ms, UNPOLLED_MS);
    }
    poll(fds, count, (int)ms);
    return fds[0].revents && eventfd_read(listener->nudge, &(eventfd_t){0}) == 0;
}

void *hfi_redis_run_feeds(void *arg)
{
    struct hfi_redis_listener *listener = arg;
    hfi_time tidy_at = 0;
    while (!hfi_cancelled(listener->stop)) {
        if (hfi_now() >= tidy_at)
            tidy_at = tidy(listener);
        bool more = false;
        for (struct hfi_redis_feed *feed = listener->feeds; feed; feed = feed->next)
            if (feed->connection && !drain(listener, feed, tidy_at, &more))
                tidy_at = 0;
        if (sleep_until(listener, more ? 0 : tidy_at))
            tidy_at = 0;
    }
    for (struct hfi_redis_feed *feed; (feed = listener->feeds);) {
        listener->feeds = feed->next;
        hfi_redis_disconnect(feed->connection);
        free(feed);
    }
    return NULL;
}
