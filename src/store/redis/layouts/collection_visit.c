#include "store/redis/layouts/collection_visit.h"

#include <string.h>

#include "store/redis/layouts/collection.h"

/* Strings in a page. If every one is as large as it may be, that is 64 MiB. */
enum { PAGE_STRINGS = 128 };

/* Sets *stopped if the visitor has had enough. */
static hf_status visit_page(const struct hfi_collection_visit *visit, const redisReply *page,
                            bool *stopped)
{
    size_t step = visit->type == HFI_VISIT_MAP ? 2 : 1;
    if (page->type != REDIS_REPLY_ARRAY || page->elements % step != 0)
        return hfi_redis_unexpected();
    for (size_t i = 0; !*stopped && i < page->elements; i += step) {
        const redisReply *key = page->element[i];
        const redisReply *value = page->element[i + step - 1];
        if (key->type != REDIS_REPLY_STRING || value->type != REDIS_REPLY_STRING)
            return hfi_redis_unexpected();
        *stopped = step == 2 ? visit->entry(key->str, key->len, value->str, value->len, visit->arg)
                             : visit->element(value->str, value->len, visit->arg);
    }
    return HF_OK;
}

static hf_status visit_range(struct hfi_store *store, const struct hfi_collection_visit *visit,
                             const char *key)
{
    hf_status status = HF_OK;
    bool stopped = false;
    for (int64_t first = visit->first; status == HF_OK && !stopped && first <= visit->last;
         first += PAGE_STRINGS) {
        struct hfi_redis_request request;
        hfi_redis_command(&request, "LRANGE", key);
        hfi_redis_add_int(&request, first);
        hfi_redis_add_int(&request, hfi_min(first + PAGE_STRINGS - 1, visit->last));
        struct hfi_call call = hfi_store_call(store);
        status = hfi_redis_run_typed(store, &request, "list", 0, &call);
        if (status == HF_OK)
            status = visit_page(visit, request.reply, &stopped);
        freeReplyObject(request.reply);
    }
    return status;
}

static hf_status visit_scan(struct hfi_store *store, const struct hfi_collection_visit *visit,
                            const char *key)
{
    bool map = visit->type == HFI_VISIT_MAP;
    char cursor[64] = "0";
    bool stopped = false;
    hf_status status;
    do {
        struct hfi_redis_request request;
        hfi_redis_command(&request, map ? "HSCAN" : "SSCAN", key);
        hfi_redis_add(&request, cursor);
        hfi_redis_add(&request, "COUNT");
        hfi_redis_add_int(&request, map ? PAGE_STRINGS / 2 : PAGE_STRINGS);
        struct hfi_call call = hfi_store_call(store);
        status = hfi_redis_run_typed(store, &request, map ? "hash" : "set", 0, &call);
        if (status != HF_OK)
            return status;

        const redisReply *reply = request.reply;
        if (hfi_redis_reply_is(reply, "sa") && reply->element[0]->len < sizeof cursor) {
            memcpy(cursor, reply->element[0]->str, reply->element[0]->len + 1);
            status = visit_page(visit, reply->element[1], &stopped);
        } else {
            status = hfi_redis_unexpected();
        }
        freeReplyObject(request.reply);
    } while (status == HF_OK && !stopped && strcmp(cursor, "0") != 0);
    return status;
}

hf_status hfi_redis_collection_visit(struct hfi_store *store,
                                     const struct hfi_collection_visit *visit)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_collection_key(key, store, visit->name);
    return visit->type == HFI_VISIT_LIST ? visit_range(store, visit, key)
                                         : visit_scan(store, visit, key);
}
