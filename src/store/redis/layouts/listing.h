/* Showing a layout's locks to a visitor. */
#ifndef HOLDFAST_REDIS_LISTING_H
#define HOLDFAST_REDIS_LISTING_H

#include "store/redis/layouts/scan.h"

struct hfi_redis_listing {
    struct hfi_store *store;
    struct hfi_visitor *visitor;
    bool (*read_claim)(const redisReply *row, hf_claim_info *claim); /* false if it is malformed */
    bool stopped; /* the visitor has seen enough */
};

/* Visits one name, unless it has no rows. */
hf_status hfi_redis_visit_rows(struct hfi_redis_listing *listing, const char *name,
                               const redisReply *rows);

/* For hfi_redis_run() of a page. If the visitor counts unreadable locks, one fails no other. */
unsigned hfi_redis_listing_flags(const struct hfi_redis_listing *listing);

/* Visits or counts one name of a page that was run with those flags. */
hf_status hfi_redis_visit_reply(struct hfi_redis_listing *listing, const char *name,
                                const struct hfi_redis_request *request);

#endif
