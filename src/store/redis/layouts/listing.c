#include "store/redis/layouts/listing.h"

#include <stdlib.h>

#include "store/redis/topology/routing.h"
#include "store/unreadable.h"

hf_status hfi_redis_visit_rows(struct hfi_redis_listing *listing, const char *name,
                               const redisReply *rows)
{
    if (rows->type != REDIS_REPLY_ARRAY)
        return hfi_redis_unexpected();
    if (rows->elements == 0)
        return HF_OK;
    hf_claim_info *claims = calloc(rows->elements, sizeof *claims);
    if (!claims)
        return hfi_no_memory();
    hf_status status = HF_OK;
    for (size_t i = 0; i < rows->elements && status == HF_OK; i++)
        if (!listing->read_claim(rows->element[i], &claims[i]))
            status = hfi_redis_unexpected();
    if (status == HF_OK)
        listing->stopped = !listing->visitor->visit(listing->visitor, name, claims, rows->elements);
    free(claims);
    return status;
}

unsigned hfi_redis_listing_flags(const struct hfi_redis_listing *listing)
{
    return listing->visitor->unreadable ? HFI_REDIS_SEPARATE : 0;
}

hf_status hfi_redis_visit_reply(struct hfi_redis_listing *listing, const char *name,
                                const struct hfi_redis_request *request)
{
    hf_status status = hfi_redis_refusal(request);
    if (!hfi_is_unreadable(status))
        return status == HF_OK ? hfi_redis_visit_rows(listing, name, request->reply) : status;
    hfi_pass_over(listing->store, name, listing->visitor->unreadable);
    return HF_OK;
}
