/* Which servers there are, and which of them has a key. Nodes live as long as the store. */
#ifndef HOLDFAST_REDIS_TOPOLOGY_H
#define HOLDFAST_REDIS_TOPOLOGY_H

#include "store/redis/greeting.h"
#include "store/redis/node.h"
#include "store/redis/settings.h"

hf_status hfi_redis_topology_new(struct hfi_redis *redis, const struct hfi_redis_seeds *seeds);
void hfi_redis_topology_free(struct hfi_redis_topology *topology);

bool hfi_redis_is_cluster(const struct hfi_redis *redis);
/* Whether Sentinel or a Cluster names the primary, rather than one address. */
bool hfi_redis_can_fail_over(const struct hfi_redis *redis);

/* The primary for a key, or any for NULL. If that one is unknown or suspect, it asks first. */
hf_status hfi_redis_route(struct hfi_redis *redis, const char *key, struct hfi_redis_node **node,
                          const struct hfi_call *call);
/* The same from memory, or NULL. */
struct hfi_redis_node *hfi_redis_route_now(struct hfi_redis *redis, const char *key);

/* An old primary can go on serving after a failover, so this asks for the primary again if the
 * last answer is too old for a lease of `lease_ms`. With no answer, the route stays as it is. */
void hfi_redis_check_route(struct hfi_redis *redis, int64_t lease_ms, const struct hfi_call *call);

/* An array that ends with NULL, for the caller to free(). */
hf_status hfi_redis_primaries(struct hfi_redis *redis, struct hfi_redis_node ***primaries,
                              const struct hfi_call *call);

/* Connects to a node, greets it and checks its role. It may set *fate to HFI_REDIS_MISROUTED. */
hf_status hfi_redis_meet(struct hfi_redis_node *node, struct hfi_redis_connection **connection,
                         struct hfi_redis_greeting *greeting, enum hfi_redis_fate *fate,
                         const struct hfi_call *call);

/* Asks Sentinel, the Cluster or the one address for the primary, because this node is in doubt.
 * HF_OK means that an answer came, whichever server it named. */
hf_status hfi_redis_ask_again(struct hfi_redis_node *node, const struct hfi_call *call);

/* Asks Sentinel or the Cluster, and fails if they say that the node has been replaced. */
hf_status hfi_redis_check_primary(struct hfi_redis_node *node, const struct hfi_call *call);
/* That check, for a connection to the node. */
struct hfi_redis_doubt hfi_redis_doubt(struct hfi_redis_node *node);

/* The node that a MOVED or ASK from `from` names, or NULL if the reply makes no sense. */
struct hfi_redis_node *hfi_redis_follow(struct hfi_redis_node *from, const redisReply *reply);

/* Puts the node's address before the message, unless the URL already says it. */
hf_status hfi_redis_fail_at(const struct hfi_redis_node *node, hf_status status);

static inline hf_status hfi_redis_not_primary(void)
{
    return hfi_fail(HF_UNAVAILABLE, "the server is not the primary");
}

#endif
