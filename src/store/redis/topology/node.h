/* One server: what is known about it, and the pool of connections to it. */
#ifndef HOLDFAST_REDIS_NODE_H
#define HOLDFAST_REDIS_NODE_H

#include "base/atomic.h"
#include "net/pool.h"
#include "store/redis/topology/roster.h"
#include "store/redis/wire/greeting.h"

struct hfi_redis_node {
    struct hfi_redis *redis;
    struct hfi_redis_address address;
    struct hfi_pool pool; /* of struct hfi_redis_session; its owner is the node */
    struct hfi_redis_roster roster;

    /* Under the topology's mutex. */
    struct hfi_redis_node *next;
    bool seed;
    bool knows_routes; /* it is worth asking where the primaries are */
    bool primary;
    bool listed;   /* as a primary, in the answer that is being read */
    bool dissents; /* a Sentinel whose answer was set aside as out of date */

    atomic_uint shard;             /* from 1; no two primaries have the same */
    atomic_bool suspect;           /* it has failed since the topology was last asked for */
    atomic_bool deposed;           /* it was a primary, and is no longer */
    hfi_atomic_time silent_at;     /* when it last left a request unanswered for long, or 0 */
    hfi_atomic_int64 online;       /* the replicas that count, of those that it has reported */
    hfi_atomic_time counted_at;    /* and when */
    hfi_atomic_time dropped_at;    /* when `online` last fell, or 0 */
    hfi_atomic_int64 dropped_from; /* and what it was before */
    hfi_atomic_time connect_time;  /* the least that connecting and greeting took, or 0 */

    /* With one address: the server that it led to when it was last checked, and when that was. */
    hfi_atomic_uint64 server_id;
    hfi_atomic_time checked_at;

    char host[];
};

/* NULL if memory ran out. */
struct hfi_redis_node *hfi_redis_node_new(struct hfi_redis *redis,
                                          const struct hfi_redis_address *address,
                                          const struct hfi_pool_ops *pool_ops);
void hfi_redis_node_free(struct hfi_redis_node *node);

/* Whether it has left a request unanswered in the last few seconds. On a Cluster, what any node can
 * do is then asked of another, so that a frozen one delays only the keys that it has. */
bool hfi_redis_is_silent(const struct hfi_redis_node *node);

/* How many replicas must acknowledge a write to this node. */
int64_t hfi_redis_replicas_needed(struct hfi_redis_node *node);
/* Raises the count of replicas to `online`, and never lowers it. */
void hfi_redis_node_note_online(struct hfi_redis_node *node, int64_t online);
/* This may lower it, so the route must have just been checked. */
void hfi_redis_node_set_online(struct hfi_redis_node *node, int64_t online);

/* Whether a connection may lead to another server than the address did when it was last checked.
 * Where servers do not tell their run_id, that is every connection made before the check. */
bool hfi_redis_is_outdated(const struct hfi_redis_node *node,
                           const struct hfi_redis_greeting *greeting);
/* Whether it certainly does. */
bool hfi_redis_leads_elsewhere(const struct hfi_redis_node *node,
                               const struct hfi_redis_greeting *greeting);

#endif
