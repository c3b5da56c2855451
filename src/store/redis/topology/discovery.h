/* When to ask for the routes again: if one is unknown, old, or leads to a server that fails. */
#ifndef HOLDFAST_REDIS_DISCOVERY_H
#define HOLDFAST_REDIS_DISCOVERY_H

#include "store/redis/topology/map.h"
#include "store/redis/topology/session.h"

/* The primary for a key, or any for NULL. If that one is unknown or suspect, it asks first. */
hf_status hfi_redis_route(struct hfi_redis *redis, const char *key, struct hfi_redis_node **node,
                          const struct hfi_call *call);

/* An old primary can go on serving after a failover, so this asks for the primary again if the
 * last answer is too old for a lease of `lease_ms`. With no answer, the route stays as it is. */
void hfi_redis_check_route(struct hfi_redis *redis, int64_t lease_ms, const struct hfi_call *call);

/* The same before a look at a watched lock, which must not miss a failover for as long as a holder
 * may. Where one is possible, and while checks are quick, it asks up to twice a second. */
void hfi_redis_check_route_for_watch(struct hfi_redis *redis, const struct hfi_call *call);

/* Asks Sentinel, the Cluster or the one address for the primary, because this node has failed.
 * HF_OK means that an answer came, whichever server it named. */
hf_status hfi_redis_ask_again(struct hfi_redis_node *node, const struct hfi_call *call);

/* Asks Sentinel or the Cluster, and fails if they say that the node has been replaced. */
hf_status hfi_redis_check_primary(struct hfi_redis_node *node, const struct hfi_call *call);
/* That check, for a connection to the node. */
struct hfi_redis_silence hfi_redis_on_silence(struct hfi_redis_node *node);

/* Opens a session. If the node is unavailable, it asks at once whether it has been replaced. */
hf_status hfi_redis_reach(struct hfi_redis_node *node, struct hfi_redis_session **session,
                          const struct hfi_call *call);

#endif
