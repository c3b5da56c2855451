/* Learning which node of a Cluster has each slot. */
#ifndef HOLDFAST_REDIS_CLUSTER_H
#define HOLDFAST_REDIS_CLUSTER_H

#include "store/redis/topology/map.h"

/* Asks one member, and puts its answer in the topology. */
hf_status hfi_redis_ask_cluster(struct hfi_redis_topology *topology,
                                const struct hfi_redis_node *member, const struct hfi_call *call);

/* The node that a MOVED or ASK from `from` names, or NULL if the reply makes no sense. */
struct hfi_redis_node *hfi_redis_follow(struct hfi_redis_node *from, const redisReply *reply);

#endif
