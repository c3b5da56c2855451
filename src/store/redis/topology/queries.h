/* Common requests, with their replies read. */
#ifndef HOLDFAST_REDIS_QUERIES_H
#define HOLDFAST_REDIS_QUERIES_H

#include "store/redis/topology/routing.h"

/* Runs one request whose reply is an integer. */
hf_status hfi_redis_run_int(struct hfi_redis *redis, struct hfi_redis_request *request,
                            unsigned flags, int64_t *result, const struct hfi_call *call);

/* TIME, because the scripts need it anyway and an ACL may forbid PING. */
hf_status hfi_redis_run_time(struct hfi_redis *redis, int64_t *unix_ms,
                             const struct hfi_call *call);

/* An array that ends with NULL, for the caller to free(). */
hf_status hfi_redis_primaries(struct hfi_redis *redis, struct hfi_redis_node ***primaries,
                              const struct hfi_call *call);

#endif
