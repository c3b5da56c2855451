#include "store/redis/layouts/native_admin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/redis/layouts/keys.h"
#include "store/redis/layouts/listing.h"
#include "store/redis/topology/queries.h"

static const struct hfi_redis_script inspect_script = {
#include "inspect.lua.inc"
    ,
#include "inspect.lua.sha1"
};

static const struct hfi_redis_script revoke_script = {
#include "revoke.lua.inc"
    ,
#include "revoke.lua.sha1"
};

static bool read_claim(const redisReply *row, hf_claim_info *claim)
{
    if (!hfi_redis_reply_is(row, "ssisiiiiss"))
        return false;
    redisReply *const *field = row->element;
    bool held = field[1]->str[0] != 'w';
    *claim = (hf_claim_info){.id = field[0]->str,
                             .held = held,
                             .revoked = field[1]->str[0] == 'r',
                             .token = field[2]->integer,
                             .mode = field[3]->str[0] == 's' ? HF_SHARED : HF_EXCLUSIVE,
                             .limit = (uint32_t)field[4]->integer,
                             .held_ms = held ? hfi_max(field[5]->integer, 0) : -1,
                             .lease_left_ms = field[6]->integer,
                             .pid = field[7]->integer,
                             .host = field[8]->str,
                             .user = hfi_stored_user(field[8]->str, field[8]->len),
                             .label = field[9]->str};
    return true;
}

hf_status hfi_redis_native_inspect(struct hfi_store *store, const char *name,
                                   struct hfi_visitor *visitor, const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_key(key, store, "lock", name);
    struct hfi_redis_request request;
    hfi_redis_script(&request, &inspect_script, 1, key);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, 0, call);
    if (status == HF_OK)
        status = hfi_redis_visit_rows(
            &(struct hfi_redis_listing){store, visitor, read_claim, false}, name, request.reply);
    freeReplyObject(request.reply);
    return status;
}

static hf_status visit_page(const redisReply *keys, void *arg, bool *stop)
{
    struct hfi_redis_listing *listing = arg;
    size_t name_at = strlen(listing->store->space) + strlen(":{00}:lock:");
    struct hfi_redis_request *requests = calloc(keys->elements, sizeof *requests);
    if (!requests)
        return hfi_no_memory();
    for (size_t i = 0; i < keys->elements; i++) {
        if (strlen(keys->element[i]->str) <= name_at) {
            free(requests);
            return hfi_redis_unexpected();
        }
        hfi_redis_script(&requests[i], &inspect_script, 1, keys->element[i]->str);
    }

    struct hfi_call call = hfi_store_call(listing->store);
    unsigned flags = hfi_redis_listing_flags(listing);
    hf_status status =
        hfi_redis_run(hfi_redis_of(listing->store), requests, keys->elements, flags, &call);
    for (size_t i = 0; i < keys->elements; i++) {
        if (status == HF_OK && !listing->stopped)
            status = hfi_redis_visit_reply(listing, requests[i].key + name_at, &requests[i]);
        freeReplyObject(requests[i].reply);
    }
    free(requests);
    *stop = listing->stopped;
    return status;
}

hf_status hfi_redis_native_list(struct hfi_store *store, const char *prefix,
                                struct hfi_visitor *visitor)
{
    char pattern[HFI_REDIS_PATTERN_SIZE];
    hfi_redis_key_pattern(pattern, store, "lock", prefix);
    struct hfi_redis_listing listing = {store, visitor, read_claim, false};
    return hfi_redis_scan(hfi_redis_of(store), pattern, visit_page, &listing);
}

hf_status hfi_redis_native_revoke(struct hfi_store *store, const char *name, int64_t token,
                                  bool now, const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_key(key, store, "lock", name);
    struct hfi_redis_request request;
    hfi_redis_script(&request, &revoke_script, 1, key);
    hfi_redis_add_int(&request, token);
    hfi_redis_add_int(&request, now);
    int64_t matched;
    hf_status status =
        hfi_redis_run_int(hfi_redis_of(store), &request, HFI_REDIS_ONCE, &matched, call);
    return status == HF_OK && matched == 0 ? HF_NOT_FOUND : status;
}
