#include "store/redis/layouts/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "store/redis/layouts/keys.h"
#include "store/redis/topology/routing.h"

static const struct hfi_redis_script record_script = {
#include "record.lua.inc"
    ,
#include "record.lua.sha1"
};

/* Sets *version on HF_OK. HF_UNAVAILABLE if the reply makes no sense. */
static hf_status outcome(const redisReply *reply, int64_t *version)
{
    if (hfi_redis_reply_is(reply, "sss") && hfi_parse_int(reply->element[1]->str, version))
        return HF_OK;
    const char *word = hfi_redis_reply_is(reply, "s") ? reply->element[0]->str : "";
    if (strcmp(word, "absent") == 0)
        return HF_NOT_FOUND;
    if (strcmp(word, "conflict") == 0)
        return HF_CONFLICT;
    return strcmp(word, "fenced") == 0 ? HF_FENCED : hfi_redis_unexpected();
}

static hf_status run(struct hfi_store *store, const char *action,
                     const struct hfi_record_write *write, unsigned flags, redisReply **reply,
                     const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    char counter[HFI_REDIS_KEY_SIZE];
    hfi_redis_key(key, store, "record", write->key);
    hfi_redis_counter_key(counter, store, write->key);
    struct hfi_redis_request request;
    hfi_redis_script(&request, &record_script, write->value ? 2 : 1, key);
    if (write->value)
        hfi_redis_add(&request, counter);
    hfi_redis_add(&request, action);
    hfi_redis_add_int(&request, write->fence);
    hfi_redis_add_int(&request, write->expected);
    if (write->value)
        hfi_redis_add_bytes(&request, write->value, write->size);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, flags, call);
    *reply = request.reply;
    return status;
}

hf_status hfi_redis_record_get(struct hfi_store *store, const char *key, int64_t fence,
                               hf_record *record, const struct hfi_call *call)
{
    struct hfi_record_write read = {.key = key, .expected = HF_VERSION_ANY, .fence = fence};
    redisReply *reply;
    int64_t version;
    hf_status status = run(store, "get", &read, fence ? HFI_REDIS_DURABLE : 0, &reply, call);
    if (status == HF_OK)
        status = outcome(reply, &version);
    if (status == HF_OK) {
        const redisReply *value = reply->element[2];
        void *copy = malloc(value->len + 1);
        if (copy)
            *record = (hf_record){memcpy(copy, value->str, value->len + 1), value->len, version};
        else
            status = hfi_no_memory();
    }
    freeReplyObject(reply);
    return status;
}

hf_status hfi_redis_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                                 int64_t *version, const struct hfi_call *call)
{
    redisReply *reply;
    hf_status status = run(store, write->value ? "put" : "delete", write,
                           HFI_REDIS_ONCE | HFI_REDIS_DURABLE, &reply, call);
    if (status != HF_OK)
        return status;
    status = outcome(reply, version);
    freeReplyObject(reply);
    return status == HF_UNAVAILABLE ? HF_IN_DOUBT : status;
}
