#include "store/redis/layouts/collection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/queries.h"

static const struct hfi_redis_script collection_script = {
#include "collection.lua.inc"
    ,
#include "collection.lua.sha1"
};

enum {
    WRITE = HFI_REDIS_ONCE | HFI_REDIS_DURABLE,
    /* It does not wait for replicas: if they were slow, the element in hand would be dropped. */
    POP = HFI_REDIS_ONCE | HFI_REDIS_TAKES
};

static const struct recipe {
    const char *type;
    const char *command; /* or, in lower case, an action of collection.lua */
    /* k(ey), v(alue), n(umber), e(xpected), m(arker), and 1 for itself */
    const char *arguments;
    enum { NUMBER, FOUND, ADDED, ELEMENT, COUNTER, SWAPPED } reply;
    unsigned flags;
} recipes[] = {
    [HFI_LIST_PUSH_FRONT] = {"list", "LPUSH", "v", NUMBER, WRITE},
    [HFI_LIST_PUSH_BACK] = {"list", "RPUSH", "v", NUMBER, WRITE},
    [HFI_LIST_POP_FRONT] = {"list", "LPOP", "", ELEMENT, POP},
    [HFI_LIST_POP_BACK] = {"list", "RPOP", "", ELEMENT, POP},
    [HFI_LIST_INSERT] = {"list", "insert", "nvm", FOUND, WRITE},
    [HFI_LIST_GET] = {"list", "LINDEX", "n", ELEMENT, 0},
    [HFI_LIST_SET] = {"list", "set", "nv", FOUND, WRITE},
    [HFI_LIST_REMOVE] = {"list", "LREM", "1v", FOUND, WRITE},
    [HFI_LIST_REMOVE_AT] = {"list", "remove_at", "nm", FOUND, WRITE},
    [HFI_LIST_LENGTH] = {"list", "LLEN", "", NUMBER, 0},
    [HFI_SET_ADD] = {"set", "SADD", "v", NUMBER, WRITE},
    [HFI_SET_REMOVE] = {"set", "SREM", "v", FOUND, WRITE},
    [HFI_SET_CONTAINS] = {"set", "SISMEMBER", "v", FOUND, 0},
    [HFI_SET_SIZE] = {"set", "SCARD", "", NUMBER, 0},
    [HFI_MAP_PUT] = {"hash", "HSET", "kv", NUMBER, WRITE},
    [HFI_MAP_PUT_IF_ABSENT] = {"hash", "HSETNX", "kv", ADDED, WRITE},
    [HFI_MAP_GET] = {"hash", "HGET", "k", ELEMENT, 0},
    [HFI_MAP_REMOVE] = {"hash", "HDEL", "k", FOUND, WRITE},
    [HFI_MAP_SIZE] = {"hash", "HLEN", "", NUMBER, 0},
    [HFI_COUNTER_ADD] = {"string", "add", "n", COUNTER, WRITE},
    [HFI_COUNTER_GET] = {"string", "get", "", COUNTER, 0},
    [HFI_COUNTER_SET] = {"string", "swap", "n", COUNTER, WRITE},
    [HFI_COUNTER_SWAP] = {"string", "swap", "ne", SWAPPED, WRITE},
};

void hfi_redis_collection_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                              const char *name)
{
    if (store->compat)
        hfi_redis_peer_key(key, store, name);
    else
        hfi_redis_key(key, store, "collection", name);
}

static void start_action(struct hfi_redis_request *request, const char *key, const char *type,
                         const char *action)
{
    hfi_redis_script(request, &collection_script, 1, key);
    hfi_redis_add(request, type);
    hfi_redis_add(request, action);
}

static void start(struct hfi_redis_request *request, const struct hfi_store *store,
                  const struct recipe *recipe, const char *key)
{
    if (*recipe->command >= 'a') {
        start_action(request, key, recipe->type, recipe->command);
    } else if (store->compat && recipe->flags == WRITE && strcmp(recipe->type, "hash") == 0) {
        /* Redisson's locks are hashes too, so the server would not object. */
        start_action(request, key, recipe->type, "unless_lock");
        hfi_redis_add(request, recipe->command);
    } else {
        hfi_redis_command(request, recipe->command, key);
    }
}

hf_status hfi_redis_run_typed(struct hfi_store *store, struct hfi_redis_request *request,
                              const char *type, unsigned flags, const struct hfi_call *call)
{
    hf_status status = hfi_redis_run(hfi_redis_of(store), request, 1, flags, call);
    if (status != HF_INVALID || request->script)
        return status;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    struct hfi_redis_request check;
    start_action(&check, request->key, type, "check");
    status = hfi_redis_run_int(hfi_redis_of(store), &check, 0, &(int64_t){0}, call);
    return status == HF_INVALID ? status : hfi_fail(HF_INVALID, "%s", message);
}

static hf_status read_element(const redisReply *reply, hf_element *element)
{
    if (reply->type == REDIS_REPLY_NIL)
        return HF_NOT_FOUND;
    if (reply->type != REDIS_REPLY_STRING)
        return hfi_redis_unexpected();
    void *copy = malloc(reply->len + 1);
    if (!copy)
        return hfi_no_memory();
    *element = (hf_element){memcpy(copy, reply->str, reply->len + 1), reply->len};
    return HF_OK;
}

static hf_status read_reply(const struct hfi_collection_request *asked, const redisReply *reply,
                            struct hfi_collection_result *result)
{
    const struct recipe *recipe = &recipes[asked->action];
    if (recipe->reply == ELEMENT)
        return read_element(reply, &result->element);
    if (recipe->reply == COUNTER || recipe->reply == SWAPPED) {
        if (reply->type != REDIS_REPLY_STRING || !hfi_parse_int(reply->str, &result->number))
            return hfi_redis_unexpected();
        return recipe->reply == SWAPPED && result->number != asked->expected ? HF_CONFLICT : HF_OK;
    }
    if (reply->type != REDIS_REPLY_INTEGER)
        return hfi_redis_unexpected();
    result->number = reply->integer;
    if (recipe->reply == NUMBER || reply->integer > 0)
        return HF_OK;
    return recipe->reply == FOUND ? HF_NOT_FOUND : HF_CONFLICT;
}

hf_status hfi_redis_collection_run(struct hfi_store *store,
                                   const struct hfi_collection_request *asked,
                                   struct hfi_collection_result *result,
                                   const struct hfi_call *call)
{
    const struct recipe *recipe = &recipes[asked->action];
    char key[HFI_REDIS_KEY_SIZE];
    char marker[48];
    hfi_redis_collection_key(key, store, asked->name);
    struct hfi_redis_request request;
    start(&request, store, recipe, key);
    for (const char *letter = recipe->arguments; *letter; letter++) {
        if (*letter == 'k') {
            hfi_redis_add_bytes(&request, asked->key.data, asked->key.size);
        } else if (*letter == 'v') {
            hfi_redis_add_bytes(&request, asked->value.data, asked->value.size);
        } else if (*letter == 'm') {
            snprintf(marker, sizeof marker, "holdfast %s%016" PRIx64, store->client_id,
                     hfi_random());
            hfi_redis_add(&request, marker);
        } else {
            hfi_redis_add_int(&request, *letter == 'n'   ? asked->number
                                        : *letter == 'e' ? asked->expected
                                                         : 1);
        }
    }

    hf_status status = hfi_redis_run_typed(store, &request, recipe->type, recipe->flags, call);
    if (status != HF_OK)
        return status;
    status = read_reply(asked, request.reply, result);
    freeReplyObject(request.reply);
    bool unread = status == HF_UNAVAILABLE || status == HF_NO_MEMORY;
    return unread && recipe->flags & HFI_REDIS_ONCE ? HF_IN_DOUBT : status;
}
