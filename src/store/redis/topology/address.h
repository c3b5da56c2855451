/* Asking where the one address in a URL leads now. A failover may have moved it, while connections
 * to the old primary still work. Only a new connection can tell. */
#ifndef HOLDFAST_REDIS_ADDRESS_H
#define HOLDFAST_REDIS_ADDRESS_H

#include "store/redis/topology/node.h"

hf_status hfi_redis_ask_address(struct hfi_redis_node *node, const struct hfi_call *call);

#endif
