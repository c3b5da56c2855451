#include "store/redis/listener.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "core/process.h"
#include "core/text.h"
#include "store/redis/reply.h"
#include "store/redis/topology.h"

enum { KEPT_MS = 10000, TIDY_MS = 1000, POLL_MS = 50, LONGEST_PAUSE_MS = 1000 };

struct sleeper {
    struct hfi_parker parker;
    struct sleeper *prev, *next;
};

struct subscription {
    UT_hash_handle hh;
    enum { WANTED, SENT, CONFIRMED } state; /* one that an ACL refuses stays SENT */
    hfi_time kept_until;
    uint64_t news; /* the listener's count when this last had any */
    struct sleeper *sleepers;
    bool has_name;
    char name[HF_NAME_MAX + 1]; /* empty for several */
    char channel[];
};

struct hfi_redis_listener {
    struct hfi_redis *redis;
    pthread_mutex_t mutex;
    struct subscription *subscriptions; /* only the thread removes them */
    uint64_t news;
    bool started;
    pthread_t thread;
    hf_cancel *stop;
    int nudge; /* an eventfd: there is a new subscription, or it is time to stop */
};

/* Queues the commands that bring the server's subscriptions in line with the table. */
static hf_status tidy(struct hfi_redis_listener *listener, struct hfi_redis_connection *connection)
{
    hf_status status = HF_OK;
    hfi_time now = hfi_now();
    pthread_mutex_lock(&listener->mutex);
    for (struct subscription *next, *it = listener->subscriptions; it && status == HF_OK;
         it = next) {
        next = it->hh.next;
        bool lapsed = now >= it->kept_until && !it->sleepers;
        if (connection && lapsed != (it->state == WANTED)) {
            const char *words[] = {lapsed ? "UNSUBSCRIBE" : "SUBSCRIBE", it->channel};
            status = hfi_redis_append(connection, 2, words, NULL);
            it->state = SENT;
        }
        if (lapsed) {
            HASH_DEL(listener->subscriptions, it);
            free(it);
        }
    }
    pthread_mutex_unlock(&listener->mutex);
    return status;
}

static void take_grant(struct hfi_store *store, char *message)
{
    const char *id = strsep(&message, " ");
    int64_t token;
    if (message && hfi_parse_int(message, &token))
        hfi_wake(store, id, token);
}

static void dispatch(struct hfi_redis_listener *listener, const redisReply *reply)
{
    bool message = hfi_redis_reply_is(reply, "sss");
    if (!message &&
        !(hfi_redis_reply_is(reply, "ssi") && strcmp(reply->element[0]->str, "subscribe") == 0))
        return;
    struct subscription *found;
    pthread_mutex_lock(&listener->mutex);
    HASH_FIND(hh, listener->subscriptions, reply->element[1]->str, reply->element[1]->len, found);
    if (found && found->state == SENT && !message)
        found->state = CONFIRMED;
    char name[HF_NAME_MAX + 1] = "";
    if (found) {
        memcpy(name, found->name, sizeof name);
        found->news = ++listener->news;
        for (struct sleeper *it = found->sleepers; it; it = it->next)
            hfi_unpark(&it->parker);
    }
    pthread_mutex_unlock(&listener->mutex);

    struct hfi_store *store = &listener->redis->base;
    if (found && message && !found->has_name)
        take_grant(store, reply->element[2]->str);
    else if (found)
        hfi_wake_name(store, *name ? name : NULL);
}

static struct hfi_call new_call(const struct hfi_redis_listener *listener)
{
    struct hfi_call call = hfi_store_call(&listener->redis->base);
    call.cancel = listener->stop;
    return call;
}

/* Runs until the connection fails or the store closes. */
static void serve(struct hfi_redis_listener *listener, struct hfi_redis_connection *connection)
{
    hf_status status = HF_OK;
    hfi_time tidy_at = 0;
    while (status == HF_OK && !hfi_cancelled(listener->stop)) {
        if (hfi_now() >= tidy_at) {
            struct hfi_call call = new_call(listener);
            status = tidy(listener, connection);
            if (status == HF_OK)
                status = hfi_redis_flush(connection, &call);
            tidy_at = hfi_after(hfi_now(), TIDY_MS);
        }
        redisReply *reply = NULL;
        if (status == HF_OK)
            status = hfi_redis_read_now(connection, &reply);
        if (reply) {
            dispatch(listener, reply);
            freeReplyObject(reply);
        } else if (status == HF_OK) {
            struct pollfd fds[] = {{connection->fd, POLLIN, 0}, {listener->nudge, POLLIN, 0}};
            poll(fds, 2, TIDY_MS);
            if (fds[1].revents && eventfd_read(listener->nudge, &(eventfd_t){0}) == 0)
                tidy_at = 0;
        }
    }
}

/* Marks every subscription as still to be made, and says whether there are any. */
static bool start_over(struct hfi_redis_listener *listener)
{
    tidy(listener, NULL);
    pthread_mutex_lock(&listener->mutex);
    for (struct subscription *it = listener->subscriptions; it; it = it->hh.next)
        it->state = WANTED;
    bool any = listener->subscriptions != NULL;
    pthread_mutex_unlock(&listener->mutex);
    return any;
}

static void *run(void *arg)
{
    struct hfi_redis_listener *listener = arg;
    struct hfi_redis *redis = listener->redis;
    const struct hfi_call until_stopped = {.deadline = HFI_NEVER, .cancel = listener->stop};
    for (unsigned failures = 0; !hfi_cancelled(listener->stop); failures++) {
        eventfd_read(listener->nudge, &(eventfd_t){0});
        if (!start_over(listener)) {
            hfi_wait_fd(listener->nudge, POLLIN, &until_stopped);
            continue;
        }
        struct hfi_call call = new_call(listener);
        struct hfi_redis_connection *connection;
        if (hfi_redis_connect(redis, &hfi_redis_primary(redis)->address, &connection, &call) ==
            HF_OK) {
            serve(listener, connection);
            hfi_redis_disconnect(connection);
            start_over(listener);
            hfi_wake_name(&redis->base, NULL);
            if (hfi_now() >= call.deadline) /* it lasted */
                failures = 0;
        }
        hfi_back_off(failures + 3, LONGEST_PAUSE_MS, &until_stopped);
    }
    return NULL;
}

static bool start(struct hfi_redis_listener *listener)
{
    if (listener->nudge < 0)
        listener->nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!listener->started && listener->nudge >= 0 &&
        (listener->stop || hf_cancel_new(&listener->stop) == HF_OK))
        listener->started = hfi_thread_start(&listener->thread, "listener", run, listener) == HF_OK;
    return listener->started;
}

static struct subscription *subscribe(struct hfi_redis_listener *listener, const char *channel,
                                      const char *name)
{
    size_t length = strlen(channel);
    struct subscription *it = start(listener) ? calloc(1, sizeof *it + length + 1) : NULL;
    if (!it)
        return NULL;
    memcpy(it->channel, channel, length + 1);
    it->has_name = name != NULL;
    if (name)
        memcpy(it->name, name, strlen(name) + 1);
    HASH_ADD_KEYPTR(hh, listener->subscriptions, it->channel, length, it);
    if (!it->hh.tbl) {
        free(it);
        return NULL;
    }
    eventfd_write(listener->nudge, 1);
    return it;
}

int64_t hfi_redis_listen(struct hfi_redis *redis, const char *channel, const char *name,
                         int64_t retry_ms)
{
    struct hfi_redis_listener *listener = redis->listener;
    struct subscription *found;
    pthread_mutex_lock(&listener->mutex);
    HASH_FIND_STR(listener->subscriptions, channel, found);
    if (!found)
        found = subscribe(listener, channel, name);
    if (found)
        found->kept_until = hfi_after(hfi_now(), KEPT_MS);
    if (found && name && strcmp(found->name, name) != 0)
        *found->name = '\0';
    bool listening = found && found->state == CONFIRMED;
    pthread_mutex_unlock(&listener->mutex);
    return listening || (retry_ms > 0 && retry_ms < POLL_MS) ? retry_ms : POLL_MS;
}

hf_status hfi_redis_await(struct hfi_redis *redis, const char *channel, uint64_t *seen,
                          int64_t most_ms, const struct hfi_call *call)
{
    struct hfi_redis_listener *listener = redis->listener;
    most_ms = hfi_redis_listen(redis, channel, channel + strlen(channel), hfi_max(most_ms, 1));
    hfi_time until = hfi_min(hfi_after(hfi_now(), most_ms), call->deadline);
    struct sleeper sleeper = {.parker = {.cancel = call->cancel}};
    struct subscription *found;
    pthread_mutex_lock(&listener->mutex);
    HASH_FIND_STR(listener->subscriptions, channel, found);
    if (found) {
        DL_APPEND(found->sleepers, &sleeper);
        if (found->news == *seen)
            hfi_park(&sleeper.parker, &listener->mutex, until);
        DL_DELETE(found->sleepers, &sleeper);
        *seen = found->news;
    }
    pthread_mutex_unlock(&listener->mutex);
    return found ? hfi_call_check(call) : hfi_back_off(6, POLL_MS, call);
}

hf_status hfi_redis_listener_new(struct hfi_redis *redis)
{
    redis->listener = malloc(sizeof *redis->listener);
    if (!redis->listener)
        return hfi_no_memory();
    *redis->listener = (struct hfi_redis_listener){.redis = redis, .nudge = -1};
    pthread_mutex_init(&redis->listener->mutex, NULL);
    return HF_OK;
}

void hfi_redis_listener_free(struct hfi_redis_listener *listener)
{
    if (!listener)
        return;
    if (listener->started) {
        hf_cancel_fire(listener->stop);
        eventfd_write(listener->nudge, 1);
        pthread_join(listener->thread, NULL);
    }
    struct subscription *it = listener->subscriptions;
    HASH_CLEAR(hh, listener->subscriptions);
    for (struct subscription *next; it; it = next) {
        next = it->hh.next;
        free(it);
    }
    if (listener->nudge >= 0)
        close(listener->nudge);
    hf_cancel_free(listener->stop);
    pthread_mutex_destroy(&listener->mutex);
    free(listener);
}
