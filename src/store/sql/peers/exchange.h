/* One operation on a peer's table: a few statements on one connection.
 *
 * Each statement is one message and one transaction, so a client that freezes holds no row lock,
 * and a pooler may send each to another session. Each write repeats in its WHERE whatever it counts
 * on, so it is safe however late it arrives. */
#ifndef HOLDFAST_SQL_PEERS_EXCHANGE_H
#define HOLDFAST_SQL_PEERS_EXCHANGE_H

#include <pthread.h>

#include "store/sql/peers/shape.h"

struct hfi_sql_peer {
    struct hfi_peer_settings settings;
    pthread_mutex_t mutex; /* for the next two */
    struct hfi_peer_shape shape;
    hfi_time shape_expires;
};

struct hfi_peer_exchange {
    /* The caller sets these, and zeroes the rest. */
    struct hfi_sql *sql;
    const struct hfi_call *call;
    struct hfi_pool *pool; /* NULL for that of locks */
    int64_t lease_ms;      /* the shortest that it grants or extends; 0 for the client's own */
    bool needs_replica;
    bool renews_holds;

    const struct hfi_peer_settings *settings;
    struct hfi_peer_shape shape;
    bool shape_is_fresh; /* it was read during this operation */
    struct hfi_sql_connection *connection;
};

/* What the macros of these names stand for in one statement. */
struct hfi_peer_values {
    const char *which; /* a condition, which may use macros */
    const char *key;   /* as it is stored */
    const char *owner;
    int64_t span_ms;  /* from now to {deadline} */
    bool skip_locked; /* a look passes over the rows that a transaction has locked */
};

/* Connects, and learns the table's shape. Follow it with hfi_peer_end() even if it fails. */
hf_status hfi_peer_begin(struct hfi_peer_exchange *exchange);

/* Returns `status`. */
hf_status hfi_peer_end(struct hfi_peer_exchange *exchange, hf_status status);

/* The caller frees the result, which is empty after a failure. */
hf_status hfi_peer_read(struct hfi_peer_exchange *exchange, const char *source,
                        const struct hfi_peer_values *values, struct hfi_sql_result *result);

/* A write that is `durable` fails unless any synchronous replica has it. */
hf_status hfi_peer_write(struct hfi_peer_exchange *exchange, const char *source,
                         const struct hfi_peer_values *values, bool durable, int64_t *matched);

/* The zone that the table's times are read in. */
const struct hfi_peer_zone *hfi_peer_zone(const struct hfi_peer_exchange *exchange);

#endif
