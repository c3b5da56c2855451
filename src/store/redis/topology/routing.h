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

#endif
