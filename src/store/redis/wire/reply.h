/* Making sense of replies. Nothing about a reply's shape may be taken on trust. */
#ifndef HOLDFAST_REDIS_REPLY_H
#define HOLDFAST_REDIS_REPLY_H

#include <hiredis/hiredis.h>
#include <stdbool.h>

#include "base/error.h"

/* HF_OK, unless the reply is an error. `key`, which may be NULL, is for the message.
 *
 * A script reports its own errors as "HOLDFAST_INVALID text" or "HOLDFAST_UNSUPPORTED text". With
 * Lua's error(), " HOLDFAST_END" after the text cuts off what the server adds. */
hf_status hfi_redis_reply_status(const redisReply *reply, const char *key);

/* Whether the reply is an error that goes away by itself, such as LOADING. */
bool hfi_redis_reply_will_pass(const redisReply *reply);

/* Whether the reply is an error, such as READONLY, that only another server is likely to mend. */
bool hfi_redis_reply_may_have_moved(const redisReply *reply);

/* Whether the reply is an array with one element for each letter of `shape`: 'i' for an integer,
 * 's' for a string, 'a' for an array. */
bool hfi_redis_reply_is(const redisReply *reply, const char *shape);

/* Whether the reply is an error that starts with `code`. */
bool hfi_redis_reply_says(const redisReply *reply, const char *code);

/* The value under `name` in an array of names and values, if it has this type, or else NULL. */
const redisReply *hfi_redis_reply_field(const redisReply *reply, const char *name, int type);

/* Whether such an array has the string `value` under `name`. */
bool hfi_redis_reply_has(const redisReply *reply, const char *name, const char *value);

/* The failure for a reply of the wrong shape. */
static inline hf_status hfi_redis_unexpected(void)
{
    return hfi_fail(HF_UNAVAILABLE, "the server's reply makes no sense");
}

#endif
