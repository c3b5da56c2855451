#include "store/redis/layouts/scan.h"

#include <stdlib.h>
#include <string.h>

#include "store/redis/topology/queries.h"

enum { PAGE_SIZE = 1000 };

char *hfi_redis_escape_glob(char *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[]\\", *text))
            *out++ = '\\';
        *out++ = *text;
    }
    *out = '\0';
    return out;
}

size_t hfi_redis_key_pattern(char pattern[HFI_REDIS_PATTERN_SIZE], const struct hfi_store *store,
                             const char *kind, const char *prefix)
{
    char *end = stpcpy(hfi_redis_escape_glob(pattern, store->space), ":{[0-9a-f][0-9a-f]}:");
    stpcpy(hfi_redis_escape_glob(stpcpy(stpcpy(end, kind), ":"), prefix), "*");
    return strlen(store->space) + strlen(":{00}:") + strlen(kind) + strlen(":");
}

static bool is_page(const redisReply *reply, size_t cursor_size)
{
    if (!hfi_redis_reply_is(reply, "sa") || reply->element[0]->len >= cursor_size)
        return false;
    for (size_t i = 0; i < reply->element[1]->elements; i++)
        if (reply->element[1]->element[i]->type != REDIS_REPLY_STRING)
            return false;
    return true;
}

static hf_status scan_node(struct hfi_redis *redis, struct hfi_redis_node *node,
                           const char *pattern, hfi_redis_page_fn visit, void *arg, bool *stop)
{
    char cursor[64] = "0";
    hf_status status;
    do {
        struct hfi_redis_request request;
        hfi_redis_command(&request, "SCAN", NULL);
        request.server = node;
        hfi_redis_add(&request, cursor);
        hfi_redis_add(&request, "MATCH");
        hfi_redis_add(&request, pattern);
        hfi_redis_add(&request, "COUNT");
        hfi_redis_add_int(&request, PAGE_SIZE);
        struct hfi_call call = hfi_store_call(&redis->base);
        status = hfi_redis_run(redis, &request, 1, 0, &call);
        if (status != HF_OK)
            return status;

        const redisReply *reply = request.reply;
        if (is_page(reply, sizeof cursor)) {
            memcpy(cursor, reply->element[0]->str, reply->element[0]->len + 1);
            status = reply->element[1]->elements > 0 ? visit(reply->element[1], arg, stop) : HF_OK;
        } else {
            status = hfi_redis_unexpected();
        }
        freeReplyObject(request.reply);
    } while (status == HF_OK && !*stop && strcmp(cursor, "0") != 0);
    return status;
}

hf_status hfi_redis_scan(struct hfi_redis *redis, const char *pattern, hfi_redis_page_fn visit,
                         void *arg)
{
    struct hfi_call call = hfi_store_call(&redis->base);
    struct hfi_redis_node **primaries;
    hf_status status = hfi_redis_primaries(redis, &primaries, &call);
    bool stop = false;
    for (size_t i = 0; status == HF_OK && !stop && primaries[i]; i++)
        status = scan_node(redis, primaries[i], pattern, visit, arg, &stop);
    free(primaries);
    return status;
}
