/* The inside of a topology, and asking Sentinel, a Cluster or the one address what it is now. */
#ifndef HOLDFAST_REDIS_DISCOVERY_H
#define HOLDFAST_REDIS_DISCOVERY_H

#include "store/redis/topology.h"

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
    char group[HF_NAME_MAX + 1];

    /* Read without the mutex. */
    _Atomic enum hfi_redis_shape shape;
    hfi_redis_route_entry primary; /* on a Cluster, any of them */
    hfi_redis_route_entry *slots;  /* set before the shape is HFI_REDIS_CLUSTER */
    _Atomic hfi_time asked_at;     /* the start of the latest inquiry that had a fair chance */
    _Atomic hfi_time gave_up_at;   /* the end of the latest that ran out of time */

    pthread_mutex_t mutex; /* taken before a node's */
    struct hfi_redis_node *nodes;
    size_t node_count;

    /* One caller asks at a time, and the others wait for the result. */
    bool asking;
    uint64_t begun;
    uint64_t answered; /* the latest inquiry that ran its course */
    hf_status status;
    char message[HFI_MESSAGE_SIZE];
    struct hfi_redis_inquirer *waiting;

    /* These belong to the caller who is asking. */
    struct hfi_redis_node *last_asked;
    hfi_time next_at;
    int64_t patience_ms;
    int64_t epoch; /* Sentinel's config-epoch for `primary` */
};

/* Brings the routes up to date with an answer given after this call began. An inquiry that began at
 * `since` or later will also do, whatever came of it. */
hf_status hfi_redis_discover(struct hfi_redis_topology *topology, hfi_time since,
                             const struct hfi_call *call);

/* Each asks one server, and takes its word. */
hf_status hfi_redis_ask_sentinel(struct hfi_redis_topology *topology,
                                 struct hfi_redis_node *sentinel, const struct hfi_call *call);
hf_status hfi_redis_ask_cluster(struct hfi_redis_topology *topology,
                                const struct hfi_redis_node *member, const struct hfi_call *call);
hf_status hfi_redis_ask_address(struct hfi_redis_node *node, const struct hfi_call *call);

unsigned hfi_redis_slot(const char *key);

/* The rest need the mutex. */

/* Finds or adds a node. NULL if the address is no good or there is no room. */
struct hfi_redis_node *hfi_redis_node_at(struct hfi_redis_topology *topology, const char *host,
                                         int64_t port);

hf_status hfi_redis_become_cluster(struct hfi_redis_topology *topology);

/* Says that a node is a primary, or is not. True if that deposes it. */
bool hfi_redis_set_role(struct hfi_redis_node *node, bool primary);

#endif
