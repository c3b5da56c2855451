/* One socket to a Redis server. hiredis only parses: its own transport raises SIGPIPE, does
 * not close on exec and, in old versions, has no TLS. */
#ifndef HOLDFAST_REDIS_CONNECTION_H
#define HOLDFAST_REDIS_CONNECTION_H

#include <hiredis/hiredis.h>

#include "store/redis/wire/resp3.h"
#include "store/redis/wire/state.h"
#include "store/redis/wire/words.h"

/* A check that is made again and again while a server is silent. If it fails, so does the wait. */
struct hfi_redis_silence {
    hf_status (*check)(void *arg, const struct hfi_call *call); /* may be NULL */
    void *arg;
};

struct hfi_redis_connection {
    struct hfi_transport transport;
    struct hfi_redis_silence on_silence;
    bool failed;
    redisReader *reader;
    bool resp3; /* set it before sending HELLO 3 */
    struct hfi_redis_resp3 stream;
    size_t reply_bytes; /* of the reply being read */
    size_t reply_elements;
    struct hfi_redis_words out; /* commands, of which `out_sent` bytes have gone */
    size_t out_sent;
};

/* Sends no command: greeting.h has the first ones. */
hf_status hfi_redis_connect(struct hfi_redis *redis, const struct hfi_redis_address *address,
                            struct hfi_redis_silence on_silence,
                            struct hfi_redis_connection **connection, const struct hfi_call *call);
void hfi_redis_disconnect(struct hfi_redis_connection *connection);

/* Any failure to send or read, other than the end of the call, sets `failed`. */

/* Queues a command. `sizes` may be NULL if the words are C strings. */
hf_status hfi_redis_append(struct hfi_redis_connection *connection, int count, const char **words,
                           const size_t *sizes);
/* The same for one that goes on with `more`, which may be NULL. */
hf_status hfi_redis_append_long(struct hfi_redis_connection *connection, int count,
                                const char **words, const size_t *sizes,
                                const struct hfi_redis_words *more);
hf_status hfi_redis_flush(struct hfi_redis_connection *connection, const struct hfi_call *call);

/* The next reply, for the caller to freeReplyObject(). */
hf_status hfi_redis_read(struct hfi_redis_connection *connection, redisReply **reply,
                         const struct hfi_call *call);
/* The same without waiting: *reply is NULL if a whole one has not arrived. */
hf_status hfi_redis_read_now(struct hfi_redis_connection *connection, redisReply **reply);

#endif
