#include "store/redis/layouts/native.h"

#include <string.h>

#include "store/redis/topology/listener.h"
#include "store/seats.h"

static const struct hfi_redis_script claim_script = {
#include "claim.lua.inc"
    ,
#include "claim.lua.sha1"
};

static const struct hfi_redis_script release_script = {
#include "release.lua.inc"
    ,
#include "release.lua.sha1"
};

static const struct hfi_redis_script renew_script = {
#include "renew.lua.inc"
    ,
#include "renew.lua.sha1"
};

static const struct hfi_redis_script claim_seats_script = {
#include "claim_seats.lua.inc"
    ,
#include "claim_seats.lua.sha1"
};

static const struct hfi_redis_script release_seats_script = {
#include "release_seats.lua.inc"
    ,
#include "release_seats.lua.sha1"
};

size_t hfi_redis_native_holder(char holder[HFI_REDIS_HOLDER_SIZE], const struct hfi_claim *claim)
{
    *holder = claim->mode == HF_SHARED ? 's' : 'x';
    char *end = stpcpy(hfi_redis_print_int(holder + 1, claim->limit), " ");
    return (size_t)(end - holder) + hfi_redis_describe(end, claim);
}

int64_t hfi_redis_native_listen(struct hfi_store *store, const char *name, int64_t retry_ms)
{
    char channel[HFI_REDIS_KEY_SIZE];
    hfi_redis_wake_channel(channel, store, name);
    hfi_redis_listen_in_slot(hfi_redis_of(store), channel, name, true);
    stpcpy(stpcpy(stpcpy(channel, store->space), ":wake:"), store->client_id);
    return hfi_redis_listen(hfi_redis_of(store), channel, NULL, retry_ms);
}

hf_status hfi_redis_native_write_claim(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                       const struct hfi_claim *claim, const struct hfi_ask *ask)
{
    struct hfi_redis_request *request = lock->request;
    hfi_redis_key(lock->key, store, "lock", claim->name);
    bool seats = hfi_has_seats(claim);
    hfi_redis_script(request, seats ? &claim_seats_script : &claim_script, 2, lock->key);
    hfi_redis_add_bytes(request, lock->counter,
                        hfi_redis_counter_key(lock->counter, store, claim->name));
    hfi_redis_add(request, claim->id);
    hfi_redis_add_bytes(request, lock->holder, hfi_redis_native_holder(lock->holder, claim));
    hfi_redis_add_int(request, seats ? claim->permits : ask->tokens);
    hfi_redis_add_int(request, ask->lease_ms);
    hfi_redis_add_int(request, ask->queue ? ask->wait_lease_ms : 0);
    if (seats) {
        hfi_redis_add_int(request, hfi_claim_is_keyed(claim));
        hfi_redis_add_int(request, claim->token);
    }
    request->lease_ms = ask->lease_ms;
    return HF_OK;
}

hf_status hfi_redis_native_read_claim(struct hfi_store *store, const redisReply *reply,
                                      struct hfi_claim *claim, const struct hfi_ask *ask,
                                      struct hfi_answer *answer)
{
    answer->tokens = ask->tokens;
    if (reply->type == REDIS_REPLY_INTEGER) {
        answer->token = reply->integer;
        answer->lease_ms = ask->lease_ms;
        return reply->integer == 0 ? HF_LOST : HF_OK;
    }
    if (!hfi_redis_reply_is(reply, "ii"))
        return hfi_redis_unexpected();
    answer->token = reply->element[0]->integer;
    answer->lease_ms = ask->wait_lease_ms;
    answer->retry_ms = reply->element[1]->integer;
    if (ask->queue)
        answer->retry_ms = hfi_redis_native_listen(store, claim->name, answer->retry_ms);
    return HF_BUSY;
}

void hfi_redis_native_write_release(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                    const struct hfi_claim *claim)
{
    hfi_redis_key(lock->key, store, "lock", claim->name);
    bool seats = hfi_has_seats(claim);
    hfi_redis_script(lock->request, seats ? &release_seats_script : &release_script, 1, lock->key);
    hfi_redis_add(lock->request, claim->id);
    if (seats) {
        hfi_redis_add_int(lock->request, claim->permits);
        hfi_redis_add_int(lock->request, hfi_seats_match(claim));
    }
}

void hfi_redis_native_write_renewal(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                    struct hfi_renewal *renewal)
{
    hfi_redis_key(lock->key, store, "lock", renewal->claim->name);
    hfi_redis_script(lock->request, &renew_script, 1, lock->key);
    hfi_redis_add(lock->request, renewal->claim->id);
    hfi_redis_add_int(lock->request, renewal->claim->token);
    hfi_redis_add_int(lock->request, renewal->lease_ms);
}
