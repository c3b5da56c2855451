#include "store/redis/layouts/names.h"

#include <string.h>

#include "store/redis/layouts/scan.h"

struct listing {
    struct hfi_name_visitor *visitor;
    size_t name_at; /* in a key */
};

static hf_status visit_page(const redisReply *keys, void *arg, bool *stop)
{
    const struct listing *listing = arg;
    for (size_t i = 0; i < keys->elements && !*stop; i++) {
        const redisReply *key = keys->element[i];
        if (key->len > listing->name_at && strlen(key->str) == key->len)
            *stop = !listing->visitor->visit(listing->visitor, key->str + listing->name_at);
    }
    return HF_OK;
}

static hf_status list(struct hfi_store *store, const char *kind, const char *prefix,
                      struct hfi_name_visitor *visitor)
{
    char pattern[HFI_REDIS_PATTERN_SIZE];
    struct listing listing = {visitor, hfi_redis_key_pattern(pattern, store, kind, prefix)};
    return hfi_redis_scan(hfi_redis_of(store), pattern, visit_page, &listing);
}

hf_status hfi_redis_record_keys(struct hfi_store *store, const char *prefix,
                                struct hfi_name_visitor *visitor)
{
    return list(store, "record", prefix, visitor);
}

hf_status hfi_redis_task_queues(struct hfi_store *store, const char *prefix,
                                struct hfi_name_visitor *visitor)
{
    return list(store, "tasks", prefix, visitor);
}
