#include "store/pool.h"

#include <string.h>
#include <utlist.h>

#include "store/net.h"

/* A connection used this recently is not probed, which keeps a busy loop free of the system call.
 */
enum { FRESH_MS = 2 };

/* How often the first waiter looks whether an abandoned request has been answered. */
enum { LOOK_MS = 2 };

/* How long a caller waits for the rest of another's reply before it gives up on the connection. */
enum { DRAIN_MS = 100 };

struct hfi_pool_waiter {
    struct hfi_parker parker;
    hfi_time halfway; /* from its arrival to its deadline */
    bool admitted;
    struct hfi_pool_waiter *prev, *next;
};

void hfi_pool_init(struct hfi_pool *pool, struct hfi_store *store, const struct hfi_pool_ops *ops,
                   size_t limit)
{
    *pool = (struct hfi_pool){.store = store, .ops = ops, .limit = limit};
    pthread_mutex_init(&pool->mutex, NULL);
}

/* The most recently used idle connection that the pool is not waiting on, if there is one. */
static struct hfi_pool_idle take_idle(struct hfi_pool *pool)
{
    for (size_t i = pool->idle_count; i-- > 0;) {
        struct hfi_pool_idle idle = pool->idle[i];
        if (idle.fd < 0) {
            memmove(&pool->idle[i], &pool->idle[i + 1], (--pool->idle_count - i) * sizeof idle);
            return idle;
        }
    }
    return (struct hfi_pool_idle){0};
}

static struct hfi_pool_idle lock_and_take_idle(struct hfi_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct hfi_pool_idle idle = take_idle(pool);
    pthread_mutex_unlock(&pool->mutex);
    return idle;
}

static void close_idle(struct hfi_pool *pool)
{
    for (void *connection; (connection = lock_and_take_idle(pool).connection);)
        pool->ops->close(connection);
}

void hfi_pool_destroy(struct hfi_pool *pool)
{
    while (pool->idle_count > 0)
        pool->ops->close(pool->idle[--pool->idle_count].connection);
    pthread_mutex_destroy(&pool->mutex);
}

static bool has_room(struct hfi_pool *pool)
{
    for (size_t i = 0; pool->awaited > 0 && i < pool->idle_count; i++) {
        struct hfi_pool_idle *idle = &pool->idle[i];
        if (idle->fd >= 0 && (hfi_now() >= idle->until || hfi_readable(idle->fd))) {
            idle->fd = -1;
            pool->awaited--;
        }
    }
    return pool->busy + pool->awaited < pool->limit;
}

/* Whoever came first. But while requests outlast their callers, one that has spent half of its time
 * here lets others pass: its request would only add to the server's work, and time out too. */
static struct hfi_pool_waiter *next_waiter(const struct hfi_pool *pool, bool overloaded)
{
    struct hfi_pool_waiter *next = pool->waiters;
    while (overloaded && next->next && hfi_now() >= next->halfway)
        next = next->next;
    return next;
}

/* Lets in the waiters that there is room for, and has the next one watch the abandoned requests. */
static void admit(struct hfi_pool *pool)
{
    bool overloaded = pool->awaited > 0;
    while (pool->waiters && has_room(pool)) {
        struct hfi_pool_waiter *next = next_waiter(pool, overloaded);
        DL_DELETE(pool->waiters, next);
        pool->busy++;
        next->admitted = true;
        hfi_unpark(&next->parker);
    }
    if (pool->waiters && pool->awaited > 0)
        hfi_unpark(&pool->waiters->parker);
}

static hf_status wait_for_turn(struct hfi_pool *pool, const struct hfi_call *call)
{
    if ((!pool->waiters && has_room(pool)) || call->urgent) {
        pool->busy++;
        return HF_OK;
    }
    hfi_time now = hfi_now();
    struct hfi_pool_waiter waiter = {.parker = {.cancel = call->cancel},
                                     .halfway = now + (call->deadline - now) / 2};
    DL_APPEND(pool->waiters, &waiter);
    while (!waiter.admitted) {
        hf_status status = hfi_call_check(call);
        if (status != HF_OK) {
            DL_DELETE(pool->waiters, &waiter);
            admit(pool);
            return hfi_fail_in(status, "waiting for a connection");
        }
        bool watches = pool->waiters == &waiter && pool->awaited > 0;
        hfi_park(&waiter.parker, &pool->mutex,
                 hfi_min(call->deadline, watches ? hfi_after(hfi_now(), LOOK_MS) : HFI_NEVER));
        if (pool->waiters == &waiter)
            admit(pool);
    }
    return HF_OK;
}

/* Keeps the connection, if there is one. The watchdog never waits for its turn, so abandoned
 * requests can leave more connections than the pool may keep. */
static void end_turn(struct hfi_pool *pool, struct hfi_pool_idle idle)
{
    pthread_mutex_lock(&pool->mutex);
    bool kept = idle.connection && pool->idle_count <= pool->limit;
    if (kept) {
        idle.since = hfi_now();
        pool->idle[pool->idle_count++] = idle;
        pool->awaited += idle.fd >= 0;
    }
    pool->busy--;
    admit(pool);
    pthread_mutex_unlock(&pool->mutex);
    if (idle.connection && !kept)
        pool->ops->close(idle.connection);
}

static hf_status connect_anew(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    hfi_time start = hfi_now();
    hf_status status = pool->ops->connect(pool, connection, call);
    if (status == HF_OK)
        hfi_connected(pool->store, start);
    return status;
}

static bool drain(struct hfi_pool *pool, void *connection, const struct hfi_call *call)
{
    struct hfi_call brief = *call;
    brief.deadline = hfi_min(call->deadline, hfi_after(hfi_now(), DRAIN_MS));
    return pool->ops->drain(connection, &brief);
}

hf_status hfi_pool_take(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    pthread_mutex_lock(&pool->mutex);
    hf_status status = wait_for_turn(pool, call);
    struct hfi_pool_idle idle = status == HF_OK ? take_idle(pool) : (struct hfi_pool_idle){0};
    pthread_mutex_unlock(&pool->mutex);
    while (idle.abandoned && !drain(pool, idle.connection, call)) {
        pool->ops->close(idle.connection);
        idle = lock_and_take_idle(pool);
    }
    *connection = idle.connection;
    if (status != HF_OK)
        return status;

    if (*connection) {
        if (hfi_now() < hfi_after(idle.since, FRESH_MS) || pool->ops->alive(*connection))
            return HF_OK;
        pool->ops->close(*connection);
        close_idle(pool);
        pool->broken = true;
    }
    status = connect_anew(pool, connection, call);
    if (status != HF_OK) {
        *connection = NULL;
        end_turn(pool, (struct hfi_pool_idle){0});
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
    void *kept = state == HFI_CONNECTION_GOOD ? connection : NULL;
    end_turn(pool, (struct hfi_pool_idle){.connection = kept, .fd = -1});
}

void hfi_pool_abandon(struct hfi_pool *pool, void *connection, int fd, hfi_time until)
{
    end_turn(pool, (struct hfi_pool_idle){
                       .connection = connection, .abandoned = true, .fd = fd, .until = until});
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
    pthread_mutex_lock(&pool->mutex);
    hf_status status = wait_for_turn(pool, call);
    bool full = status == HF_OK && pool->busy + pool->idle_count > pool->limit + 1;
    void *connection = full ? take_idle(pool).connection : NULL;
    pthread_mutex_unlock(&pool->mutex);
    if (status != HF_OK)
        return status;

    if (connection)
        pool->ops->close(connection);
    status = connect_anew(pool, &connection, call);
    if (status == HF_OK)
        pool->ops->close(connection);
    end_turn(pool, (struct hfi_pool_idle){0});
    return status;
}
