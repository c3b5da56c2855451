/* Which servers there are, and which of them has a key. */
#ifndef HOLDFAST_REDIS_TOPOLOGY_H
#define HOLDFAST_REDIS_TOPOLOGY_H

#include "store/pool.h"
#include "store/redis/connection.h"

struct hfi_redis_node {
    struct hfi_pool pool; /* of struct hfi_redis_connection */
    struct hfi_redis_address address;
};

/* Sets redis->topology and redis->database from the URL. */
hf_status hfi_redis_topology_new(struct hfi_redis *redis, struct hfi_url *url);
void hfi_redis_topology_free(struct hfi_redis_topology *topology);

struct hfi_redis_node *hfi_redis_primary(struct hfi_redis *redis);

#endif
