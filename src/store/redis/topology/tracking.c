#include "store/redis/topology/tracking.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "store/redis/topology/cluster.h"
#include "store/redis/topology/discovery.h"
#include "store/redis/wire/reply.h"

enum { BEAT_MS = 1000, FIRST_PAUSE_MS = 8, LONGEST_PAUSE_MS = 4000 };

struct hfi_redis_link {
    struct hfi_redis_link *next;
    struct hfi_redis_node *node;
    struct hfi_redis_session *session; /* NULL while it is not connected */
    struct hfi_redis_tracked *reading; /* the keys that await replies, in order */
    bool wanted;
    bool refused;       /* the server will not track, and is not asked again */
    hfi_time heard_at;  /* the latest reply, or the start of the wait for one */
    hfi_time opened_at; /* 0 until tracking is on */
    hfi_time retry_at;
    unsigned failures;
};

static struct hfi_call new_call(const struct hfi_redis_tracker *tracker)
{
    return hfi_store_own_call(&tracker->redis->base, tracker->poller.stop);
}

/* The core looks again whenever tracking starts or ends, since a change may have gone unheard. It
 * polls until tracking starts again. This needs the mutex. */
static void set_tracked(struct hfi_redis_tracker *tracker, struct hfi_redis_tracked *it,
                        bool tracked)
{
    if (it->tracked != tracked && it->watched)
        hfi_changed(&tracker->redis->base, it->name);
    it->tracked = tracked;
}

/* This needs the mutex too. */
static void untrack_all(struct hfi_redis_tracker *tracker, const struct hfi_redis_link *link)
{
    for (struct hfi_redis_tracked *it = tracker->keys; it; it = it->hh.next)
        if (it->link == link)
            set_tracked(tracker, it, false);
}

static void drop(struct hfi_redis_tracker *tracker, struct hfi_redis_link *link)
{
    if (link->opened_at && hfi_now() >= hfi_after(link->opened_at, BEAT_MS)) /* it lasted */
        link->failures = 0;
    int64_t ms = (int64_t)FIRST_PAUSE_MS << hfi_min(link->failures++, 10);
    link->retry_at = hfi_after(hfi_now(), hfi_min(ms, LONGEST_PAUSE_MS));
    hfi_redis_session_close(link->session);
    link->session = NULL;
    pthread_mutex_lock(&tracker->mutex);
    untrack_all(tracker, link);
    for (struct hfi_redis_tracked *it = link->reading; it; it = it->next) {
        it->reading = false;
        it->wanted = true;
    }
    link->reading = NULL;
    pthread_mutex_unlock(&tracker->mutex);
}

/* Whether an error is the server's last word, and not part of an outage or a redirection. */
static bool is_refusal(const redisReply *reply)
{
    hf_status status = hfi_redis_reply_status(reply, NULL);
    return status != HF_OK && status != HF_UNAVAILABLE;
}

static bool server_agrees(struct hfi_redis_link *link, const char *first, const char *second,
                          const char *third, const struct hfi_call *call)
{
    const char *command[][HFI_REDIS_QUESTION_WORDS] = {{first, second, third}};
    redisReply *reply;
    hf_status status =
        hfi_redis_ask(link->node->redis, link->session->connection, command, &reply, call);
    link->refused = reply && is_refusal(reply);
    bool agrees = status == HF_OK && reply && reply->type != REDIS_REPLY_ERROR;
    freeReplyObject(reply);
    return agrees;
}

static bool start_tracking(struct hfi_redis_link *link, const struct hfi_call *call)
{
    /* What calls itself neither is a proxy, which may agree and then pass on nothing. */
    link->refused = !link->session->greeting.standalone && !link->session->greeting.cluster;
    link->session->connection->resp3 = true;
    return !link->refused && server_agrees(link, "HELLO", "3", NULL, call) &&
           server_agrees(link, "CLIENT", "TRACKING", "on", call);
}

/* Returns whether it has just connected. */
static bool connect_link(struct hfi_redis_tracker *tracker, struct hfi_redis_link *link)
{
    if (link->session || !link->wanted || link->refused || hfi_now() < link->retry_at)
        return false;
    struct hfi_call call = new_call(tracker);
    /* Connecting to a silent node would hold up the news from the others. */
    bool silent = hfi_redis_is_cluster(tracker->redis) && hfi_redis_is_silent(link->node);
    link->opened_at = 0;
    if (silent || hfi_redis_reach(link->node, &link->session, &call) != HF_OK ||
        !start_tracking(link, &call)) {
        drop(tracker, link);
        return false;
    }
    link->opened_at = hfi_now();
    return true;
}

static struct hfi_redis_link *link_to(struct hfi_redis_tracker *tracker,
                                      struct hfi_redis_node *node)
{
    struct hfi_redis_link **at = &tracker->links;
    while (*at && (*at)->node != node)
        at = &(*at)->next;
    if (node && !*at && (*at = calloc(1, sizeof **at)))
        (*at)->node = node;
    return *at;
}

static void queue_read(struct hfi_redis_link *link, struct hfi_redis_tracked *it)
{
    struct hfi_redis_connection *connection = link->session->connection;
    connection->failed |=
        hfi_redis_append(connection, 2, (const char *[]){"TYPE", it->key}, NULL) != HF_OK;
    if (!link->reading)
        link->heard_at = hfi_now();
    DL_APPEND(link->reading, it);
    it->link = link;
    it->reading = true;
    it->wanted = false;
}

/* Queues a read of each key that wants one, on its primary's link. A `beat` also reads one key on
 * each link, to see that it works, and on a Cluster every key, since a slot moves without a word.
 * Returns a key whose primary is unknown, or NULL. */
static const char *queue_reads(struct hfi_redis_tracker *tracker, bool beat)
{
    const char *unrouted = NULL;
    for (struct hfi_redis_link *link = tracker->links; link; link = link->next)
        link->wanted = false;
    pthread_mutex_lock(&tracker->mutex);
    for (struct hfi_redis_tracked *next, *it = tracker->keys; it; it = next) {
        next = it->hh.next;
        if (!it->watched && !it->reading) {
            HASH_DEL(tracker->keys, it);
            free(it);
            continue;
        }
        struct hfi_redis_node *node = hfi_redis_route_now(tracker->redis, it->key);
        struct hfi_redis_link *link = link_to(tracker, node);
        if (!node)
            unrouted = it->key;
        if (it->link != link)
            set_tracked(tracker, it, false);
        /* The reply may never come from a primary that has been replaced. */
        if (it->reading && it->link != link)
            it->link->session->connection->failed = true;
        if (!link || it->refused)
            continue;
        link->wanted = true;
        bool check = beat && it->tracked && (!link->reading || hfi_redis_is_cluster(node->redis));
        if (link->session && !it->reading && (it->wanted || check))
            queue_read(link, it);
    }
    pthread_mutex_unlock(&tracker->mutex);
    return unrouted;
}

/* The core's own requests find out what has become of a silent server, so it is left to poll. */
static void check_link(struct hfi_redis_tracker *tracker, struct hfi_redis_link *link)
{
    int64_t silent_ms = link->reading ? (hfi_now() - link->heard_at) / HFI_MS : 0;
    if (!link->wanted || link->node->deposed || silent_ms >= tracker->redis->base.timeout_ms ||
        hfi_redis_is_outdated(link->node, &link->session->greeting)) {
        drop(tracker, link);
    } else if (silent_ms >= BEAT_MS / 2) {
        pthread_mutex_lock(&tracker->mutex);
        untrack_all(tracker, link);
        pthread_mutex_unlock(&tracker->mutex);
    }
}

/* Returns when it is next needed, if that is before `next`. */
static hfi_time tidy(struct hfi_redis_tracker *tracker, bool beat, hfi_time next)
{
    for (struct hfi_redis_link *link = tracker->links; beat && link; link = link->next)
        if (link->session)
            check_link(tracker, link);
    const char *unrouted = queue_reads(tracker, beat);
    struct hfi_call call = new_call(tracker);
    if (unrouted &&
        hfi_redis_route(tracker->redis, unrouted, &(struct hfi_redis_node *){0}, &call) == HF_OK)
        next = 0;
    for (struct hfi_redis_link *link = tracker->links; link; link = link->next) {
        call = new_call(tracker);
        if (link->session && (link->session->connection->failed ||
                              hfi_redis_flush(link->session->connection, &call) != HF_OK)) {
            drop(tracker, link);
            next = 0;
        }
    }
    for (struct hfi_redis_link *link = tracker->links; link; link = link->next) {
        if (connect_link(tracker, link))
            next = 0;
        else if (link->wanted && !link->session && !link->refused)
            next = hfi_min(next, link->retry_at);
    }
    return next;
}

/* A push is "invalidate" and the keys, or a nil if the server has been flushed. */
static void take_push(struct hfi_redis_tracker *tracker, struct hfi_redis_link *link,
                      const redisReply *push)
{
    const redisReply *keys = hfi_redis_reply_field(push, "invalidate", REDIS_REPLY_ARRAY);
    if (!keys)
        untrack_all(tracker, link);
    for (size_t i = 0; keys && i < keys->elements; i++) {
        const redisReply *key = keys->element[i];
        struct hfi_redis_tracked *it = NULL;
        if (key->type == REDIS_REPLY_STRING)
            HASH_FIND(hh, tracker->keys, key->str, key->len, it);
        if (it && it->link == link)
            set_tracked(tracker, it, false);
    }
}

/* After a failed read, the next one waits for the core's next poll. */
static void take_reply(struct hfi_redis_tracker *tracker, struct hfi_redis_link *link,
                       const redisReply *reply)
{
    struct hfi_redis_tracked *it = link->reading;
    DL_DELETE(link->reading, it);
    it->reading = it->wanted = false;
    it->refused = is_refusal(reply);
    link->heard_at = hfi_now();
    set_tracked(tracker, it, reply->type != REDIS_REPLY_ERROR);
}

/* Takes what has arrived, or until `until`. Returns whether there is more to do at once. */
static bool drain(struct hfi_redis_tracker *tracker, struct hfi_redis_link *link, hfi_time until)
{
    redisReply *reply;
    while (hfi_redis_read_now(link->session->connection, &reply) == HF_OK) {
        if (!reply)
            return false;
        if (hfi_redis_reply_says(reply, "MOVED "))
            hfi_redis_follow(link->node, reply);
        pthread_mutex_lock(&tracker->mutex);
        if (reply->type == REDIS_REPLY_ARRAY)
            take_push(tracker, link, reply);
        else if (link->reading)
            take_reply(tracker, link, reply);
        pthread_mutex_unlock(&tracker->mutex);
        freeReplyObject(reply);
        if (hfi_now() >= until || hfi_cancelled(tracker->poller.stop))
            return true;
    }
    drop(tracker, link);
    return true;
}

void *hfi_redis_run_tracking(void *arg)
{
    struct hfi_redis_tracker *tracker = arg;
    hfi_time beat_at = 0;
    hfi_time tidy_at = 0;
    while (!hfi_cancelled(tracker->poller.stop)) {
        bool beat = hfi_now() >= beat_at;
        if (beat)
            beat_at = hfi_after(hfi_now(), BEAT_MS);
        if (beat || hfi_now() >= tidy_at)
            tidy_at = tidy(tracker, beat, beat_at);
        struct hfi_redis_sockets sockets = {0};
        for (struct hfi_redis_link *link = tracker->links; link; link = link->next) {
            if (link->session && drain(tracker, link, beat_at))
                tidy_at = 0;
            if (link->session)
                hfi_redis_sockets_add(&sockets, link->session->connection->transport.fd);
        }
        if (hfi_redis_poller_sleep(&tracker->poller, &sockets, tidy_at))
            tidy_at = 0;
    }
    for (struct hfi_redis_link *link; (link = tracker->links);) {
        tracker->links = link->next;
        hfi_redis_session_close(link->session);
        free(link);
    }
    return NULL;
}
