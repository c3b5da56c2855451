/* Making sure that the replicas have what a connection has written. */
#ifndef HOLDFAST_REDIS_REPLICAS_H
#define HOLDFAST_REDIS_REPLICAS_H

#include "store/redis/greeting.h"
#include "store/redis/node.h"

/* How many must acknowledge a write to this node. */
int64_t hfi_redis_replicas_needed(struct hfi_redis_node *node);

/* Takes the count from a connection that has just been greeted. It can only raise what is needed.
 */
hf_status hfi_redis_count_replicas(struct hfi_redis_node *node,
                                   struct hfi_redis_connection *connection,
                                   const struct hfi_redis_greeting *greeting,
                                   const struct hfi_call *call);

struct hfi_redis_ack {
    struct hfi_redis_node *node;
    const struct hfi_redis_greeting *greeting; /* of the connection that has the writes */
    int64_t needed;
    bool counting;
    hfi_time give_up_at;
};

enum { HFI_REDIS_ACK_REPLIES_MAX = 2 };

/* Call it with the node's mutex, for a connection that is not outdated. */
struct hfi_redis_ack hfi_redis_ack_begin(struct hfi_redis_node *node,
                                         const struct hfi_redis_greeting *greeting);

/* Queues `*count` questions behind the writes. With none, the writes need no acknowledgement. */
hf_status hfi_redis_ack_ask(struct hfi_redis_ack *ack, struct hfi_redis_connection *connection,
                            size_t *count);

/* Reads their replies. HF_OK: acknowledged. HF_BUSY: ask again. */
hf_status hfi_redis_ack_judge(struct hfi_redis_ack *ack, redisReply *const *replies,
                              const struct hfi_call *call);

#endif
