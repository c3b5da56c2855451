/* Asking a Sentinel for the primary. */
#ifndef HOLDFAST_REDIS_SENTINEL_H
#define HOLDFAST_REDIS_SENTINEL_H

#include "store/redis/topology/map.h"

/* Puts its answer in the topology, unless it has missed a failover. */
hf_status hfi_redis_ask_sentinel(struct hfi_redis_topology *topology,
                                 struct hfi_redis_node *sentinel, const struct hfi_call *call);

#endif
