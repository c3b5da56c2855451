/* A bounded set of connections to one server, each used by one caller at a time.
 *
 * A server may go on with a request after its connection is closed. Such an orphaned session counts
 * against the limit until the pool's owner has learnt that it is over. So that the owner can ask,
 * one caller at a time always gets a connection, even beyond the limit. */
#ifndef HOLDFAST_POOL_H
#define HOLDFAST_POOL_H

#include "base/call.h"

enum { HFI_POOL_MAX = 8, HFI_POOL_MAX_ORPHANS = HFI_POOL_MAX + 2 };

struct hfi_pool;

struct hfi_pool_ops {
    hf_status (*connect)(struct hfi_pool *pool, void **connection, const struct hfi_call *call);
    /* Whether a connection that has been idle is still fit for use. It must not block. */
    bool (*alive)(void *connection);
    /* Reads and drops the reply to an abandoned request. False if that fails, or at once if none of
     * it has come. Only hfi_pool_abandon() needs it. */
    bool (*drain)(void *connection, const struct hfi_call *call);
    void (*close)(void *connection);
    /* The id of the session that closing the connection may orphan, or 0. May be NULL. */
    int64_t (*would_orphan)(void *connection);
};

/* A connection that no caller has. */
struct hfi_pool_idle {
    void *connection;
    hfi_time since;
    bool abandoned; /* it has a reply to drain */
    int fd;         /* while the pool waits for that reply, and otherwise -1 */
    hfi_time until; /* when it stops waiting */
};

enum hfi_pool_event {
    HFI_POOL_CONNECTED,   /* a new connection is ready */
    HFI_POOL_RECONNECTED, /* and it is the first since one broke */
    HFI_POOL_ABANDONED    /* hfi_pool_tidy() has work to do */
};

/* `began` is when the connection was begun, for HFI_POOL_CONNECTED. No mutex is held. */
typedef void (*hfi_pool_listener)(void *owner, enum hfi_pool_event event, hfi_time began);

struct hfi_pool {
    void *owner;
    hfi_pool_listener listener;
    const struct hfi_pool_ops *ops;
    size_t limit; /* callers at once, besides urgent ones; at most one more connection is kept */

    pthread_mutex_t mutex;
    size_t busy;   /* callers that have a turn */
    size_t waking; /* how many of those have yet to wake, and take a connection */
    struct hfi_pool_waiter *waiters;
    struct hfi_pool_idle idle[HFI_POOL_MAX + 1]; /* the most recently used last */
    size_t idle_count;
    size_t awaited;     /* how many of those have an `fd` */
    atomic_bool broken; /* so the next connection made is a reconnection */
    int64_t orphans[HFI_POOL_MAX_ORPHANS];
    atomic_size_t orphan_count;
    atomic_size_t open;    /* connections, whether idle or in use */
    hfi_time capped_until; /* or 0: see hfi_pool_cap() */
};

enum hfi_connection_state {
    HFI_CONNECTION_GOOD,
    HFI_CONNECTION_SPOILT, /* by us, as by a cancel in mid-reply */
    HFI_CONNECTION_BROKEN  /* by the server or the network, which condemns the idle ones too */
};

HFI_API void hfi_pool_init(struct hfi_pool *pool, void *owner, hfi_pool_listener listener,
                           const struct hfi_pool_ops *ops, size_t limit);
HFI_API void hfi_pool_destroy(struct hfi_pool *pool);

/* Waits for its turn, and connects if nothing is idle. */
HFI_API hf_status hfi_pool_take(struct hfi_pool *pool, void **connection,
                                const struct hfi_call *call);
HFI_API void hfi_pool_give(struct hfi_pool *pool, void *connection,
                           enum hfi_connection_state state);

/* The same two for a request that blocks on the server. It neither waits for a turn nor takes one
 * from others, so each such caller may add a connection for as long as it lasts. */
HFI_API hf_status hfi_pool_take_extra(struct hfi_pool *pool, void **connection,
                                      const struct hfi_call *call);
HFI_API void hfi_pool_give_extra(struct hfi_pool *pool, void *connection,
                                 enum hfi_connection_state state);

/* Takes over a new connection that was made outside the pool, and closes an idle one for it. */
HFI_API void hfi_pool_replace_idle(struct hfi_pool *pool, void *connection);

HFI_API void hfi_pool_close_idle(struct hfi_pool *pool);

/* The same, if one of them is no longer alive(). */
HFI_API void hfi_pool_close_dead(struct hfi_pool *pool);

/* For a server that has refused another connection. Until then, callers queue for those that the
 * pool has, urgent ones first. False if it has none. */
HFI_API bool hfi_pool_cap(struct hfi_pool *pool, hfi_time until);

/* Whether the pool has no connection, so that the next one taken will be new. */
HFI_API bool hfi_pool_is_empty(struct hfi_pool *pool);

/* Waits for its turn, and makes a new connection only to close it. */
HFI_API hf_status hfi_pool_probe(struct hfi_pool *pool, const struct hfi_call *call);

/* Gives back a connection whose caller has stopped waiting for a reply on socket `fd`. It goes on
 * counting against the limit until the reply comes, and is then used again; past `until` it is
 * closed. Callers with short waits would otherwise send a slow server more requests and more logins
 * the slower it gets, and it would never recover. */
HFI_API void hfi_pool_abandon(struct hfi_pool *pool, void *connection, int fd, hfi_time until);

/* Copies the ids of the orphaned sessions, and returns how many there are. */
HFI_API size_t hfi_pool_orphans(struct hfi_pool *pool, int64_t ids[HFI_POOL_MAX_ORPHANS]);
HFI_API void hfi_pool_forget_orphan(struct hfi_pool *pool, int64_t id);

/* Whether a caller has its connection only to ask about the orphans: there is no room for another.
 */
HFI_API bool hfi_pool_is_full_of_orphans(struct hfi_pool *pool, const struct hfi_call *call);

/* For the store's tidy(). Reads the late replies that no caller has, and closes each connection
 * whose reply is an error or overdue: the server may have left a transaction open on it. True while
 * any are left. */
HFI_API bool hfi_pool_tidy(struct hfi_pool *pool, const struct hfi_call *call);

#endif
