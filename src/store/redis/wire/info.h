/* Reading what a server says about itself. INFO may be forbidden, renamed away or empty, and other
 * servers than Redis leave fields out, so each of these can answer "unknown". */
#ifndef HOLDFAST_REDIS_INFO_H
#define HOLDFAST_REDIS_INFO_H

#include <stdint.h>

#include "store/redis/wire/reply.h"

/* Where the field's value starts in a reply to INFO, or NULL. `info` may be NULL or an error. */
const char *hfi_redis_info_field(const redisReply *info, const char *name);

/* False also if the field is missing. */
bool hfi_redis_info_is(const redisReply *info, const char *name, const char *value);

/* A digest of run_id, which no two server processes share, or 0 if it is missing. */
uint64_t hfi_redis_server_id(const redisReply *info);

/* The replicas that can acknowledge writes, from a reply to INFO or ROLE. -1 if it does not tell.
 */
int64_t hfi_redis_online_replicas(const redisReply *reply);

#endif
