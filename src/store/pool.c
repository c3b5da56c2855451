#include "store/pool.h"

#include <fcntl.h>
#include <unistd.h>
#include <utlist.h>

#include "store/net.h"

/* A connection used this recently is not probed, which keeps a busy loop free of the system call.
 */
enum { FRESH_MS = 2 };

/* How often the first waiter looks whether an abandoned request has been answered. */
enum { LOOK_MS = 2 };

struct hfi_pool_waiter {
    struct hfi_parker parker;
    bool admitted;
    struct hfi_pool_waiter *prev, *next;
};

void hfi_pool_init(struct hfi_pool *pool, struct hfi_store *store, const struct hfi_pool_ops *ops,
                   size_t limit)
{
    *pool = (struct hfi_pool){.store = store, .ops = ops, .limit = limit};
    pthread_mutex_init(&pool->mutex, NULL);
}

/* The most recently used idle connection, or NULL. */
static void *take_idle(struct hfi_pool *pool, hfi_time *since)
{
    if (pool->idle_count == 0)
        return NULL;
    *since = pool->idle[--pool->idle_count].since;
    return pool->idle[pool->idle_count].connection;
}

static void close_idle(struct hfi_pool *pool)
{
    for (;;) {
        hfi_time since;
        pthread_mutex_lock(&pool->mutex);
        void *connection = take_idle(pool, &since);
        pthread_mutex_unlock(&pool->mutex);
        if (!connection)
            return;
        pool->ops->close(connection);
    }
}

void hfi_pool_destroy(struct hfi_pool *pool)
{
    close_idle(pool);
    while (pool->abandoned_count > 0)
        close(pool->abandoned[--pool->abandoned_count].fd);
    pthread_mutex_destroy(&pool->mutex);
}

void hfi_pool_abandon(struct hfi_pool *pool, int fd, hfi_time until)
{
    pthread_mutex_lock(&pool->mutex);
    int copy = pool->abandoned_count < pool->limit ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0) {
        pool->abandoned[pool->abandoned_count].fd = copy;
        pool->abandoned[pool->abandoned_count++].until = until;
    }
    pthread_mutex_unlock(&pool->mutex);
}

static bool has_room(struct hfi_pool *pool)
{
    for (size_t i = pool->abandoned_count; i-- > 0;) {
        if (hfi_now() >= pool->abandoned[i].until || hfi_readable(pool->abandoned[i].fd)) {
            close(pool->abandoned[i].fd);
            pool->abandoned[i] = pool->abandoned[--pool->abandoned_count];
        }
    }
    return pool->busy + pool->abandoned_count < pool->limit;
}

/* Lets in the waiters that there is room for, and has the next one watch the abandoned requests. */
static void admit(struct hfi_pool *pool)
{
    for (struct hfi_pool_waiter *next; (next = pool->waiters) && has_room(pool);) {
        DL_DELETE(pool->waiters, next);
        pool->busy++;
        next->admitted = true;
        hfi_unpark(&next->parker);
    }
    if (pool->waiters && pool->abandoned_count > 0)
        hfi_unpark(&pool->waiters->parker);
}

static hf_status wait_for_turn(struct hfi_pool *pool, const struct hfi_call *call)
{
    if ((!pool->waiters && has_room(pool)) || call->urgent) {
        pool->busy++;
        return HF_OK;
    }
    struct hfi_pool_waiter waiter = {.parker = {.cancel = call->cancel}};
    DL_APPEND(pool->waiters, &waiter);
    while (!waiter.admitted) {
        hf_status status = hfi_call_check(call);
        if (status != HF_OK) {
            DL_DELETE(pool->waiters, &waiter);
            admit(pool);
            return hfi_fail_in(status, "waiting for a connection");
        }
        bool watches = pool->waiters == &waiter && pool->abandoned_count > 0;
        hfi_park(&waiter.parker, &pool->mutex,
                 hfi_min(call->deadline, watches ? hfi_after(hfi_now(), LOOK_MS) : HFI_NEVER));
        if (pool->waiters == &waiter)
            admit(pool);
    }
    return HF_OK;
}

/* `idle` may be NULL. */
static void end_turn(struct hfi_pool *pool, void *idle)
{
    pthread_mutex_lock(&pool->mutex);
    if (idle) {
        pool->idle[pool->idle_count].connection = idle;
        pool->idle[pool->idle_count++].since = hfi_now();
    }
    pool->busy--;
    admit(pool);
    pthread_mutex_unlock(&pool->mutex);
}

static hf_status connect_anew(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    hfi_time start = hfi_now();
    hf_status status = pool->ops->connect(pool, connection, call);
    if (status == HF_OK)
        hfi_connected(pool->store, start);
    return status;
}

hf_status hfi_pool_take(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    hfi_time since = 0;
    pthread_mutex_lock(&pool->mutex);
    hf_status status = wait_for_turn(pool, call);
    *connection = status == HF_OK ? take_idle(pool, &since) : NULL;
    pthread_mutex_unlock(&pool->mutex);
    if (status != HF_OK)
        return status;

    if (*connection) {
        if (hfi_now() < hfi_after(since, FRESH_MS) || pool->ops->alive(*connection))
            return HF_OK;
        pool->ops->close(*connection);
        close_idle(pool);
        pool->broken = true;
    }
    status = connect_anew(pool, connection, call);
    if (status != HF_OK) {
        *connection = NULL;
        end_turn(pool, NULL);
    } else if (atomic_exchange(&pool->broken, false)) {
        hfi_log(pool->store, HF_LOG_INFO, "reconnected");
        hfi_reconnected(pool->store);
    }
    return status;
}

void hfi_pool_give(struct hfi_pool *pool, void *connection, enum hfi_connection_state state)
{
    if (state != HFI_CONNECTION_GOOD)
        pool->ops->close(connection);
    if (state == HFI_CONNECTION_BROKEN) {
        close_idle(pool);
        pool->broken = true;
    }
    end_turn(pool, state == HFI_CONNECTION_GOOD ? connection : NULL);
}

bool hfi_pool_is_empty(struct hfi_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    bool empty = pool->busy + pool->idle_count == 0;
    pthread_mutex_unlock(&pool->mutex);
    return empty;
}

hf_status hfi_pool_probe(struct hfi_pool *pool, const struct hfi_call *call)
{
    hfi_time since;
    pthread_mutex_lock(&pool->mutex);
    hf_status status = wait_for_turn(pool, call);
    bool full = status == HF_OK && pool->busy + pool->idle_count > pool->limit + 1;
    void *connection = full ? take_idle(pool, &since) : NULL;
    pthread_mutex_unlock(&pool->mutex);
    if (status != HF_OK)
        return status;

    if (connection)
        pool->ops->close(connection);
    status = connect_anew(pool, &connection, call);
    if (status == HF_OK)
        pool->ops->close(connection);
    end_turn(pool, NULL);
    return status;
}
