/* A node's connection, and the pipeline that is on it. */
#ifndef HOLDFAST_REDIS_LINE_H
#define HOLDFAST_REDIS_LINE_H

#include "store/redis/greeting.h"
#include "store/redis/node.h"
#include "store/redis/replicas.h"

/* One call of hfi_redis_node_run(). Other threads touch it only under the node's mutex. */
struct hfi_redis_rider {
    struct hfi_redis_request *requests;
    size_t count;
    unsigned flags;
    struct hfi_redis_line *line; /* NULL while it queues */
    size_t first;                /* the place of its first reply in the line's */
    bool driving;
    bool done;
    enum hfi_redis_fate fate;
    hf_status status;
    char *message;
    struct hfi_parker parker;
    struct hfi_redis_rider *prev, *next;
};

/* It is its driver's alone, except for `riders`, which is under the node's mutex. */
struct hfi_redis_line {
    struct hfi_redis_node *node;
    struct hfi_redis_line *next;
    bool shared;
    struct hfi_redis_connection *connection; /* NULL until it is opened */
    struct hfi_redis_greeting greeting;
    hfi_time used_at;

    struct hfi_redis_rider *riders;
    redisReply **replies; /* to the riders' requests, and then to the questions about replicas */
    size_t capacity;
    size_t boarded; /* how many are the riders' */
    size_t awaited;
    size_t received;
    bool departed;
    bool durable;
    struct hfi_redis_ack ack;
};

/* Connects and greets. It may set *fate to HFI_REDIS_MISROUTED. */
hf_status hfi_redis_line_open(struct hfi_redis_line *line, enum hfi_redis_fate *fate,
                              const struct hfi_call *call);
void hfi_redis_line_close(struct hfi_redis_line *line);
void hfi_redis_line_free(struct hfi_redis_line *line);

/* Adds a rider's requests to the pipeline: all of them, or none. */
hf_status hfi_redis_line_board(struct hfi_redis_line *line, struct hfi_redis_rider *rider);

/* Sends the pipeline and reads its replies, or carries on where another call left off. */
hf_status hfi_redis_line_exchange(struct hfi_redis_line *line, const struct hfi_call *call);

/* After an exchange: whether the connection should be closed. */
bool hfi_redis_line_is_unfit(const struct hfi_redis_line *line);

/* Gives a rider the replies that it may rely on. If any is missing, returns `status`, which is the
 * exchange's. */
hf_status hfi_redis_line_deliver(struct hfi_redis_line *line, struct hfi_redis_rider *rider,
                                 hf_status status);

/* Readies it for the next pipeline. */
void hfi_redis_line_clear(struct hfi_redis_line *line);

#endif
