/* Getting each request to the server that has its key. */
#ifndef HOLDFAST_REDIS_ROUTING_H
#define HOLDFAST_REDIS_ROUTING_H

#include "store/redis/topology/request.h"

/* Sends the requests together and sets each one's reply. It fails if any did, and the others then
 * still have their replies. A request is sent again only if a server has refused it, as with MOVED,
 * and never after a lost reply. */
hf_status hfi_redis_run(struct hfi_redis *redis, struct hfi_redis_request *requests, size_t count,
                        unsigned flags, const struct hfi_call *call);

/* HF_OK, unless the request's reply is an error. */
hf_status hfi_redis_refusal(const struct hfi_redis_request *request);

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
