#include "store/redis/layouts/peer_admin.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "store/redis/layouts/listing.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/layouts/steps.h"
#include "store/redis/topology/queries.h"

/* As in lua/peer.lua. */
enum { ROLE_SHARED = 1, ROLE_WAITING = 2 };

static bool read_claim(const redisReply *row, hf_claim_info *claim)
{
    if (!hfi_redis_reply_is(row, "ssiiiiss"))
        return false;
    redisReply *const *field = row->element;
    *claim = (hf_claim_info){.id = field[0]->str,
                             .held = field[2]->integer != ROLE_WAITING,
                             .mode = field[2]->integer == ROLE_SHARED ? HF_SHARED : HF_EXCLUSIVE,
                             .held_ms = field[3]->integer,
                             .lease_left_ms = field[4]->integer,
                             .pid = field[5]->integer,
                             .host = field[6]->str,
                             .user = hfi_stored_user(field[6]->str, field[6]->len),
                             .label = field[7]->str};
    return hfi_parse_int(field[1]->str, &claim->token);
}

hf_status hfi_redis_peer_inspect(struct hfi_store *store, const char *name,
                                 struct hfi_visitor *visitor, const struct hfi_call *call)
{
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock = {.request = &request};
    hfi_redis_peer_name(&lock, store, name);
    hfi_redis_peer_request(&lock, store, NULL, "inspect");
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, 0, call);
    if (status == HF_OK)
        status = hfi_redis_visit_rows(
            &(struct hfi_redis_listing){store, visitor, read_claim, false}, name, request.reply);
    freeReplyObject(request.reply);
    return status;
}

struct peer_listing {
    struct hfi_redis_listing common;
    const char *strings; /* which plain strings count: see is_listed() in lua/peer_actions.lua */
};

/* The application's other keys lie among the locks, and may be anything. */
static hf_status visit_page(const redisReply *keys, void *arg, bool *stop)
{
    struct peer_listing *peers = arg;
    struct hfi_redis_listing *listing = &peers->common;
    struct hfi_store *store = listing->store;
    struct hfi_redis_lock_request *locks;
    struct hfi_redis_request *requests = hfi_redis_new_requests(keys->elements, &locks);
    if (!requests)
        return hfi_no_memory();
    size_t name_at = store->space_given ? strlen(store->space) + 1 : 0;
    size_t count = 0;
    for (size_t i = 0; i < keys->elements; i++) {
        const redisReply *key = keys->element[i];
        if (key->len != strlen(key->str) || key->len <= name_at ||
            hfi_check_name("name", key->str + name_at) != HF_OK)
            continue;
        hfi_redis_peer_name(&locks[count], store, key->str + name_at);
        if (hfi_redis_peer_of(store)->queues && hfi_redis_peer_keeps_slot(locks[count].key))
            hfi_redis_peer_request(&locks[count], store, NULL, "inspect");
        else
            hfi_redis_peer_hold_request(&locks[count], store, "inspect");
        hfi_redis_add(&requests[count++], peers->strings);
    }

    struct hfi_call call = hfi_store_call(store);
    unsigned flags = hfi_redis_listing_flags(listing);
    hf_status status =
        count ? hfi_redis_run(hfi_redis_of(store), requests, count, flags, &call) : HF_OK;
    for (size_t i = 0; i < count; i++) {
        if (status == HF_OK && !listing->stopped)
            status = hfi_redis_visit_reply(listing, locks[i].key + name_at, &requests[i]);
        freeReplyObject(requests[i].reply);
    }
    free(requests);
    *stop = listing->stopped;
    return status;
}

hf_status hfi_redis_peer_list(struct hfi_store *store, const char *prefix,
                              struct hfi_visitor *visitor)
{
    char start[HFI_REDIS_KEY_SIZE];
    char pattern[2 * HFI_REDIS_KEY_SIZE];
    hfi_redis_peer_key(start, store, prefix);
    stpcpy(hfi_redis_escape_glob(pattern, start), "*");
    struct peer_listing listing = {{store, visitor, read_claim, false}, "ids"};
    if (strcmp(store->compat, "setnx") == 0)
        listing.strings = *start ? "expiring" : "short";
    return hfi_redis_scan(hfi_redis_of(store), pattern, visit_page, &listing);
}

hf_status hfi_redis_peer_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                                const struct hfi_call *call)
{
    if (!now)
        return hfi_fail(HF_UNSUPPORTED,
                        "compat=%s cannot tell a holder to stop, so a lock can only be broken at "
                        "once (--now)",
                        store->compat);
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock = {.request = &request};
    hfi_redis_peer_name(&lock, store, name);
    hfi_redis_peer_request(&lock, store, NULL, "revoke");
    hfi_redis_add_int(&request, token);
    hfi_redis_add(&request, store->compat);
    int64_t matched;
    hf_status status =
        hfi_redis_run_int(hfi_redis_of(store), &request, HFI_REDIS_ONCE, &matched, call);
    return status == HF_OK && matched == 0 ? HF_NOT_FOUND : status;
}
