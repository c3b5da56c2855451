#include "store/pool.h"

#include <utlist.h>

/* A connection used this recently is not probed, which keeps a busy loop free of the system call.
 */
enum { FRESH_MS = 2 };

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
    pthread_mutex_destroy(&pool->mutex);
}

static hf_status wait_for_turn(struct hfi_pool *pool, const struct hfi_call *call)
{
    if (call->urgent || (!pool->waiters && pool->busy < pool->limit)) {
        pool->busy++;
        return HF_OK;
    }
    struct hfi_pool_waiter waiter = {.parker = {.cancel = call->cancel}};
    DL_APPEND(pool->waiters, &waiter);
    while (!waiter.admitted) {
        hf_status status = hfi_call_check(call);
        if (status != HF_OK) {
            DL_DELETE(pool->waiters, &waiter);
            return hfi_fail_in(status, "waiting for a connection");
        }
        hfi_park(&waiter.parker, &pool->mutex, call->deadline);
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
    struct hfi_pool_waiter *next = pool->waiters;
    if (next && pool->busy <= pool->limit) {
        DL_DELETE(pool->waiters, next);
        next->admitted = true;
        hfi_unpark(&next->parker);
    } else {
        pool->busy--;
    }
    pthread_mutex_unlock(&pool->mutex);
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
    status = pool->ops->connect(pool, connection, call);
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
