#include "net/pool.h"

#include <string.h>
#include <utlist.h>

#include "net/net.h"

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
    bool urgent;
    bool admitted;
    struct hfi_pool_waiter *prev, *next;
};

void hfi_pool_init(struct hfi_pool *pool, void *owner, hfi_pool_listener listener,
                   const struct hfi_pool_ops *ops, size_t limit)
{
    *pool = (struct hfi_pool){.owner = owner, .listener = listener, .ops = ops, .limit = limit};
    pthread_mutex_init(&pool->mutex, NULL);
}

/* Call without the mutex. */
static void discard(struct hfi_pool *pool, void *connection)
{
    int64_t orphan = pool->ops->would_orphan ? pool->ops->would_orphan(connection) : 0;
    if (orphan) {
        pthread_mutex_lock(&pool->mutex);
        if (pool->orphan_count < HFI_POOL_MAX_ORPHANS)
            pool->orphans[pool->orphan_count++] = orphan;
        pthread_mutex_unlock(&pool->mutex);
    }
    pool->open--;
    pool->ops->close(connection);
}

static struct hfi_pool_idle remove_idle(struct hfi_pool *pool, size_t i)
{
    struct hfi_pool_idle idle = pool->idle[i];
    memmove(&pool->idle[i], &pool->idle[i + 1], (--pool->idle_count - i) * sizeof idle);
    pool->awaited -= idle.fd >= 0;
    return idle;
}

/* The most recently used idle connection that the pool is not waiting on, if there is one. */
static struct hfi_pool_idle take_idle(struct hfi_pool *pool)
{
    for (size_t i = pool->idle_count; i-- > 0;)
        if (pool->idle[i].fd < 0)
            return remove_idle(pool, i);
    return (struct hfi_pool_idle){0};
}

static struct hfi_pool_idle lock_and_take_idle(struct hfi_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct hfi_pool_idle idle = take_idle(pool);
    pthread_mutex_unlock(&pool->mutex);
    return idle;
}

void hfi_pool_close_idle(struct hfi_pool *pool)
{
    for (void *connection; (connection = lock_and_take_idle(pool).connection);)
        discard(pool, connection);
}

void hfi_pool_close_dead(struct hfi_pool *pool)
{
    bool dead = false;
    pthread_mutex_lock(&pool->mutex);
    for (size_t i = 0; i < pool->idle_count && !dead; i++)
        dead = !pool->idle[i].abandoned && !pool->ops->alive(pool->idle[i].connection);
    pthread_mutex_unlock(&pool->mutex);
    if (dead) {
        hfi_pool_close_idle(pool);
        pool->broken = true;
    }
}

void hfi_pool_destroy(struct hfi_pool *pool)
{
    while (pool->idle_count > 0)
        pool->ops->close(pool->idle[--pool->idle_count].connection);
    pthread_mutex_destroy(&pool->mutex);
}

/* Stops waiting on the abandoned requests that are answered or overdue. */
static void look_for_replies(struct hfi_pool *pool)
{
    for (size_t i = 0; pool->awaited > 0 && i < pool->idle_count; i++) {
        struct hfi_pool_idle *idle = &pool->idle[i];
        if (idle->fd >= 0 && (hfi_now() >= idle->until || hfi_readable(idle->fd))) {
            idle->fd = -1;
            pool->awaited--;
        }
    }
}

/* The sessions that may be at work on the server. */
static size_t at_work(const struct hfi_pool *pool)
{
    return pool->busy + pool->awaited + pool->orphan_count;
}

/* Besides a cap, only orphans can make an urgent caller wait, when someone is already asking about
 * them. */
static bool has_room(struct hfi_pool *pool, bool urgent)
{
    look_for_replies(pool);
    if (pool->capped_until && hfi_now() >= pool->capped_until)
        pool->capped_until = 0;
    if (pool->busy + pool->awaited == 0)
        return true;
    if (pool->idle_count <= pool->awaited + pool->waking && pool->capped_until)
        return false;
    return urgent ? pool->orphan_count == 0 || pool->busy == 0 || at_work(pool) < pool->limit + 2
                  : at_work(pool) < pool->limit;
}

/* Whoever came first. But while requests outlast their callers, one that has spent half of its time
 * here lets others pass: its request would only add to the server's work, and time out too. */
static struct hfi_pool_waiter *next_waiter(const struct hfi_pool *pool, bool overloaded)
{
    struct hfi_pool_waiter *next = pool->waiters;
    while (overloaded && !next->urgent && next->next && hfi_now() >= next->halfway)
        next = next->next;
    return next;
}

/* Lets in the waiters that there is room for, and has the next one watch the abandoned requests,
 * or for the end of a cap. */
static void admit(struct hfi_pool *pool)
{
    bool overloaded = pool->awaited > 0;
    while (pool->waiters && has_room(pool, pool->waiters->urgent)) {
        struct hfi_pool_waiter *next = next_waiter(pool, overloaded);
        DL_DELETE(pool->waiters, next);
        pool->busy++;
        pool->waking++;
        next->admitted = true;
        hfi_unpark(&next->parker);
    }
    if (pool->waiters && (pool->awaited > 0 || pool->capped_until))
        hfi_unpark(&pool->waiters->parker);
}

/* When the first waiter may find room although no caller has left. */
static hfi_time next_look(const struct hfi_pool *pool)
{
    if (pool->awaited > 0)
        return hfi_after(hfi_now(), LOOK_MS);
    return pool->capped_until ? pool->capped_until : HFI_NEVER;
}

static hf_status wait_for_turn(struct hfi_pool *pool, const struct hfi_call *call)
{
    if ((!pool->waiters || call->urgent) && has_room(pool, call->urgent)) {
        pool->busy++;
        return HF_OK;
    }
    struct hfi_pool_waiter waiter = {.parker = hfi_parker_for(call),
                                     .halfway = hfi_call_share(call, 2).deadline,
                                     .urgent = call->urgent};
    if (call->urgent)
        DL_PREPEND(pool->waiters, &waiter);
    else
        DL_APPEND(pool->waiters, &waiter);
    while (!waiter.admitted) {
        hf_status status = hfi_call_check(call);
        if (status != HF_OK) {
            DL_DELETE(pool->waiters, &waiter);
            admit(pool);
            return hfi_fail_in(status, "waiting for a connection");
        }
        hfi_park(&waiter.parker, &pool->mutex,
                 hfi_min(call->deadline, pool->waiters == &waiter ? next_look(pool) : HFI_NEVER));
        if (pool->waiters == &waiter)
            admit(pool);
    }
    pool->waking--;
    return HF_OK;
}

/* Those that are idle, in use or being made, apart from those of extra callers. */
static size_t connection_count(const struct hfi_pool *pool)
{
    return pool->busy - pool->waking + pool->idle_count;
}

/* Ends a turn, if the caller had one. Its connection, if any, is kept unless urgent or extra
 * callers have taken the pool beyond its size. */
static void put_back(struct hfi_pool *pool, struct hfi_pool_idle idle, bool had_turn)
{
    pthread_mutex_lock(&pool->mutex);
    pool->busy -= had_turn;
    bool kept = idle.connection && connection_count(pool) <= pool->limit;
    if (kept) {
        idle.since = hfi_now();
        pool->idle[pool->idle_count++] = idle;
        pool->awaited += idle.fd >= 0;
    }
    admit(pool);
    pthread_mutex_unlock(&pool->mutex);
    if (idle.connection && !kept)
        discard(pool, idle.connection);
}

/* Before a new connection, closes an idle one if the two would pass the limit. That can be one with
 * a reply still due, because an urgent caller never waits for its turn. */
static void make_room(struct hfi_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    bool full =
        pool->idle_count > 0 && connection_count(pool) + pool->orphan_count > pool->limit + 1;
    void *connection = full ? take_idle(pool).connection : NULL;
    if (full && !connection)
        connection = remove_idle(pool, 0).connection;
    pthread_mutex_unlock(&pool->mutex);
    if (connection)
        discard(pool, connection);
}

static hf_status connect_anew(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    make_room(pool);
    hfi_time start = hfi_now();
    hf_status status = pool->ops->connect(pool, connection, call);
    if (status != HF_OK)
        return status;
    pool->open++;
    pool->listener(pool->owner, HFI_POOL_CONNECTED, start);
    return HF_OK;
}

static bool drain(struct hfi_pool *pool, void *connection, const struct hfi_call *call)
{
    struct hfi_call brief = hfi_call_slice(call, DRAIN_MS);
    return pool->ops->drain(connection, &brief);
}

static void note_reconnection(struct hfi_pool *pool)
{
    if (atomic_exchange(&pool->broken, false))
        pool->listener(pool->owner, HFI_POOL_RECONNECTED, 0);
}

/* Gives the connection in `idle` if it is fit for use, and otherwise another. */
static hf_status make_ready(struct hfi_pool *pool, struct hfi_pool_idle idle, void **connection,
                            const struct hfi_call *call)
{
    *connection = idle.connection;
    if (*connection) {
        if (hfi_now() < hfi_after(idle.since, FRESH_MS) || pool->ops->alive(*connection))
            return HF_OK;
        discard(pool, *connection);
        hfi_pool_close_idle(pool);
        pool->broken = true;
    }
    hf_status status = connect_anew(pool, connection, call);
    if (status == HF_OK)
        note_reconnection(pool);
    else
        *connection = NULL;
    return status;
}

hf_status hfi_pool_take(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    *connection = NULL;
    for (;;) {
        pthread_mutex_lock(&pool->mutex);
        hf_status status = wait_for_turn(pool, call);
        struct hfi_pool_idle idle = status == HF_OK ? take_idle(pool) : (struct hfi_pool_idle){0};
        pthread_mutex_unlock(&pool->mutex);
        if (idle.abandoned && !drain(pool, idle.connection, call)) {
            /* It may leave an orphan, which then has this turn's place. */
            hfi_pool_give(pool, idle.connection, HFI_CONNECTION_SPOILT);
            continue;
        }
        if (status == HF_OK && (status = make_ready(pool, idle, connection, call)) != HF_OK)
            put_back(pool, (struct hfi_pool_idle){0}, true);
        return status;
    }
}

hf_status hfi_pool_take_extra(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    struct hfi_pool_idle idle;
    while ((idle = lock_and_take_idle(pool)).abandoned && !drain(pool, idle.connection, call))
        discard(pool, idle.connection);
    return make_ready(pool, idle, connection, call);
}

static void give(struct hfi_pool *pool, void *connection, enum hfi_connection_state state,
                 bool had_turn)
{
    if (state != HFI_CONNECTION_GOOD)
        discard(pool, connection);
    if (state == HFI_CONNECTION_BROKEN) {
        hfi_pool_close_idle(pool);
        pool->broken = true;
    }
    void *kept = state == HFI_CONNECTION_GOOD ? connection : NULL;
    put_back(pool, (struct hfi_pool_idle){.connection = kept, .fd = -1}, had_turn);
}

void hfi_pool_give(struct hfi_pool *pool, void *connection, enum hfi_connection_state state)
{
    give(pool, connection, state, true);
}

void hfi_pool_give_extra(struct hfi_pool *pool, void *connection, enum hfi_connection_state state)
{
    give(pool, connection, state, false);
}

void hfi_pool_replace_idle(struct hfi_pool *pool, void *connection)
{
    pool->open++;
    void *old = lock_and_take_idle(pool).connection;
    give(pool, connection, HFI_CONNECTION_GOOD, false);
    if (old)
        discard(pool, old);
    note_reconnection(pool);
}

void hfi_pool_abandon(struct hfi_pool *pool, void *connection, int fd, hfi_time until)
{
    put_back(pool,
             (struct hfi_pool_idle){
                 .connection = connection, .abandoned = true, .fd = fd, .until = until},
             true);
    pool->listener(pool->owner, HFI_POOL_ABANDONED, 0);
}

size_t hfi_pool_orphans(struct hfi_pool *pool, int64_t ids[HFI_POOL_MAX_ORPHANS])
{
    if (pool->orphan_count == 0)
        return 0;
    pthread_mutex_lock(&pool->mutex);
    size_t count = pool->orphan_count;
    memcpy(ids, pool->orphans, count * sizeof *ids);
    pthread_mutex_unlock(&pool->mutex);
    return count;
}

void hfi_pool_forget_orphan(struct hfi_pool *pool, int64_t id)
{
    pthread_mutex_lock(&pool->mutex);
    for (size_t i = pool->orphan_count; i-- > 0;)
        if (pool->orphans[i] == id)
            pool->orphans[i] = pool->orphans[--pool->orphan_count];
    admit(pool);
    pthread_mutex_unlock(&pool->mutex);
}

bool hfi_pool_is_full_of_orphans(struct hfi_pool *pool, const struct hfi_call *call)
{
    pthread_mutex_lock(&pool->mutex);
    bool full = call->urgent ? pool->orphan_count > 0 && at_work(pool) > pool->limit + 1
                             : pool->orphan_count >= pool->limit;
    pthread_mutex_unlock(&pool->mutex);
    return full;
}

/* Starts a turn with an abandoned connection that is answered or overdue, if there is one. */
static void *take_abandoned(struct hfi_pool *pool)
{
    void *connection = NULL;
    pthread_mutex_lock(&pool->mutex);
    look_for_replies(pool);
    for (size_t i = 0; !connection && i < pool->idle_count; i++)
        if (pool->idle[i].abandoned && pool->idle[i].fd < 0)
            connection = remove_idle(pool, i).connection;
    pool->busy += connection != NULL;
    pthread_mutex_unlock(&pool->mutex);
    return connection;
}

bool hfi_pool_tidy(struct hfi_pool *pool, const struct hfi_call *call)
{
    for (void *connection; hfi_now() < call->deadline && (connection = take_abandoned(pool));)
        hfi_pool_give(pool, connection,
                      drain(pool, connection, call) ? HFI_CONNECTION_GOOD : HFI_CONNECTION_SPOILT);
    bool left = false;
    pthread_mutex_lock(&pool->mutex);
    for (size_t i = 0; i < pool->idle_count; i++)
        left |= pool->idle[i].abandoned;
    pthread_mutex_unlock(&pool->mutex);
    return left;
}

bool hfi_pool_cap(struct hfi_pool *pool, hfi_time until)
{
    pthread_mutex_lock(&pool->mutex);
    bool capped = pool->open > 0;
    if (capped)
        pool->capped_until = until;
    admit(pool);
    pthread_mutex_unlock(&pool->mutex);
    return capped;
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
    pthread_mutex_unlock(&pool->mutex);
    if (status != HF_OK)
        return status;

    void *connection;
    status = connect_anew(pool, &connection, call);
    if (status == HF_OK)
        discard(pool, connection);
    put_back(pool, (struct hfi_pool_idle){0}, true);
    return status;
}
