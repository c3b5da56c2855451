/* Sending requests to one node, as a pipeline on a connection from its pool. */
#ifndef HOLDFAST_REDIS_EXCHANGE_H
#define HOLDFAST_REDIS_EXCHANGE_H

#include "store/redis/topology/node.h"
#include "store/redis/topology/request.h"

extern const struct hfi_pool_ops hfi_redis_pool_ops;

/* How far the requests got. */
enum hfi_redis_delivery {
    HFI_REDIS_UNSENT,
    HFI_REDIS_MISROUTED, /* unsent, and worth routing again */
    HFI_REDIS_SENT
};

/* Sends the pending requests whose node this is, once, and sets their replies, errors too. It fails
 * if any is left without one. */
hf_status hfi_redis_exchange(struct hfi_redis_node *node, struct hfi_redis_request *requests,
                             size_t count, unsigned flags, enum hfi_redis_delivery *delivery,
                             const struct hfi_call *call);

#endif
