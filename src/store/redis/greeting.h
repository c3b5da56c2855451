/* The first round trip on a connection: logging in, and learning what the server is. */
#ifndef HOLDFAST_REDIS_GREETING_H
#define HOLDFAST_REDIS_GREETING_H

#include "store/redis/connection.h"

struct hfi_redis_greeting {
    bool cluster;
    bool replica;
    bool may_count; /* whether this user may ask INFO for the replicas */
    bool may_wait;  /* and WAIT for them */
    int64_t replicas;
    hfi_time grants_from; /* when restart_wait= has passed */
};

/* For a server with data. It also selects the database. */
hf_status hfi_redis_greet(struct hfi_redis *redis, struct hfi_redis_connection *connection,
                          struct hfi_redis_greeting *greeting, const struct hfi_call *call);

enum { HFI_REDIS_QUESTION_WORDS = 4 };

/* On a connection made for the purpose, logs in and sends commands, each of which ends at its
 * first NULL. The replies may be errors. They are the caller's to free, even after a failure. */
hf_status hfi_redis_question(struct hfi_redis *redis, const struct hfi_redis_address *address,
                             const struct hfi_redis_login *login, size_t count,
                             const char *commands[][HFI_REDIS_QUESTION_WORDS], redisReply **replies,
                             const struct hfi_call *call);

/* The online replicas in a reply to INFO, or -1 if it is no such reply. */
int64_t hfi_redis_online_replicas(const redisReply *info);

#endif
