/* One server, and the few connections that all threads share to it.
 *
 * A caller that finds a connection free uses it on its own thread. The others queue, and whoever
 * gets the next connection drives: it sends the whole queue as one pipeline and hands out the
 * replies. A driver whose call ends passes the pipeline to one of its riders. */
#ifndef HOLDFAST_REDIS_NODE_H
#define HOLDFAST_REDIS_NODE_H

#include "store/redis/greeting.h"
#include "store/redis/request.h"

struct hfi_redis_node {
    struct hfi_redis *redis;
    struct hfi_redis_address address;

    /* Under the topology's mutex. */
    struct hfi_redis_node *next;
    bool seed;
    bool informant; /* worth asking where the primaries are */
    bool primary;
    bool listed;   /* as a primary, in the answer that is being read */
    bool dissents; /* a Sentinel whose answer was set aside as out of date */

    atomic_bool suspect;           /* it has failed since the topology was last asked for */
    atomic_bool deposed;           /* it was a primary, and is no longer */
    _Atomic int64_t expected;      /* the replicas that Sentinel or the Cluster says it has */
    _Atomic int64_t online;        /* those that it has itself reported */
    _Atomic hfi_time counted_at;   /* and when */
    _Atomic hfi_time dropped_at;   /* when `online` last fell, or 0 */
    _Atomic int64_t dropped_from;  /* and what it was before */
    _Atomic hfi_time connect_time; /* the least that connecting and greeting took, or 0 */

    /* With one address: the server that it led to when it was last checked, and when that was. */
    _Atomic uint64_t server_id;
    _Atomic hfi_time checked_at;

    pthread_mutex_t mutex;
    struct hfi_redis_rider *queue;
    struct hfi_redis_line *idle; /* the most recently used first */
    size_t idle_count;
    size_t busy;        /* shared lines in use */
    atomic_bool broken; /* so the next connection made is a reconnection */

    char host[];
};

/* NULL if memory ran out. */
struct hfi_redis_node *hfi_redis_node_new(struct hfi_redis *redis,
                                          const struct hfi_redis_address *address);
void hfi_redis_node_free(struct hfi_redis_node *node);
void hfi_redis_node_close_idle(struct hfi_redis_node *node);

/* Raises the count of replicas to `online`, and never lowers it. */
void hfi_redis_node_note_online(struct hfi_redis_node *node, int64_t online);
/* This may lower it, so the route must have just been checked. */
void hfi_redis_node_set_online(struct hfi_redis_node *node, int64_t online);

/* Takes over a line that has just been opened, as the sign of where the node's address leads. */
void hfi_redis_node_follow(struct hfi_redis_node *node, struct hfi_redis_line *line);

/* Whether a connection may lead to another server than the address did when it was last checked.
 * Where servers do not tell their run_id, that is every connection made before the check. */
bool hfi_redis_is_outdated(const struct hfi_redis_node *node,
                           const struct hfi_redis_greeting *greeting);
/* Whether it certainly does. */
bool hfi_redis_leads_elsewhere(const struct hfi_redis_node *node,
                               const struct hfi_redis_greeting *greeting);

/* What became of the requests when a call failed. */
enum hfi_redis_fate {
    HFI_REDIS_UNSENT,
    HFI_REDIS_MISROUTED, /* unsent, and worth routing again */
    HFI_REDIS_SENT
};

/* Sends the pending requests whose node this is, once, and sets their replies, errors too. */
hf_status hfi_redis_node_run(struct hfi_redis_node *node, struct hfi_redis_request *requests,
                             size_t count, unsigned flags, enum hfi_redis_fate *fate,
                             const struct hfi_call *call);

#endif
