/* Which servers there are, and which of them has a key, from memory. discovery.h keeps it up to
 * date. Nodes live as long as the store. */
#ifndef HOLDFAST_REDIS_MAP_H
#define HOLDFAST_REDIS_MAP_H

#include "base/atomic.h"
#include "store/redis/topology/node.h"
#include "store/redis/wire/settings.h"

enum { HFI_REDIS_SLOTS = 16384, HFI_REDIS_HOST_MAX = 255 };

enum hfi_redis_shape {
    HFI_REDIS_UNMET, /* one host, which its greeting shows to be alone or in a Cluster */
    HFI_REDIS_SINGLE,
    HFI_REDIS_SENTINEL,
    HFI_REDIS_CLUSTER
};

typedef struct hfi_redis_node *_Atomic hfi_redis_route_entry;

struct hfi_redis_topology {
    struct hfi_redis *redis;
    const struct hfi_pool_ops *pool_ops; /* for each node's pool */
    char group[HF_NAME_MAX + 1];

    /* Read without the mutex. */
    _Atomic enum hfi_redis_shape shape;
    hfi_redis_route_entry primary;  /* on a Cluster, any of them */
    hfi_redis_route_entry *slots;   /* set before the shape is HFI_REDIS_CLUSTER */
    hfi_atomic_time asked_at;       /* the start of the latest inquiry that had a fair chance */
    hfi_atomic_time gave_up_at;     /* the end of the latest that ran out of time */
    hfi_atomic_time watch_check_at; /* see hfi_redis_check_route_for_watch() */

    pthread_mutex_t mutex; /* taken before a pool's */
    struct hfi_redis_node *nodes;
    size_t node_count;

    /* One caller asks at a time, and the others wait for the result. */
    bool asking;
    uint64_t begun;
    uint64_t answered; /* the latest inquiry that ran its course */
    hf_status status;
    char message[HFI_MESSAGE_SIZE];
    struct hfi_redis_inquiry_waiter *waiting;

    /* These belong to the caller who is asking. */
    struct hfi_redis_node *last_asked;
    hfi_time next_at;
    int64_t patience_ms;
    int64_t epoch; /* Sentinel's config-epoch for `primary` */
};

hf_status hfi_redis_topology_new(struct hfi_redis *redis, const struct hfi_redis_seeds *seeds,
                                 const struct hfi_pool_ops *pool_ops);
void hfi_redis_topology_free(struct hfi_redis_topology *topology);

bool hfi_redis_is_cluster(const struct hfi_redis *redis);
/* Whether Sentinel or a Cluster names the primary, rather than one address. */
bool hfi_redis_can_fail_over(const struct hfi_redis *redis);

unsigned hfi_redis_slot(const char *key);

/* The primary for a key, or any for NULL. NULL if it is unknown. It takes no mutex. */
struct hfi_redis_node *hfi_redis_route_now(struct hfi_redis *redis, const char *key);
/* A primary that is not silent, or NULL. */
struct hfi_redis_node *hfi_redis_responsive_primary(struct hfi_redis *redis);
/* The number of a key's primary, for shard_of(). */
unsigned hfi_redis_shard(struct hfi_redis *redis, const char *key);

/* Puts the node's address before the message, unless the URL already says it. */
hf_status hfi_redis_fail_at(const struct hfi_redis_node *node, hf_status status);

static inline hf_status hfi_redis_not_primary(void)
{
    return hfi_fail(HF_UNAVAILABLE, "the server is not the primary");
}

/* The rest need the mutex. */

/* Finds or adds a node. NULL if the address is no good or there is no room. */
struct hfi_redis_node *hfi_redis_node_at(struct hfi_redis_topology *topology, const char *host,
                                         int64_t port);

hf_status hfi_redis_become_cluster(struct hfi_redis_topology *topology);

/* Says that a node is a primary, or is not. True if that deposes it. */
bool hfi_redis_set_role(struct hfi_redis_node *node, bool primary);

#endif
