#include "store/redis/layouts/peer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/listener.h"

/* When a Redisson reader renews, it sets the expiry of the whole lock to its own lease, even if
 * that shortens it. So no reader can count on more than Redisson's default lease. */
enum { READ_LEASE_MAX_MS = 30000 };

/* A peer that releases in silence has to be polled. If it then takes the lock straight back, the
 * lock is free for one round trip, which only quick polling finds. */
enum { POLL_MS = 25, EAGER_POLL_MS = 1, EAGER_FOR_MS = 10000 };

/* What a waiter last saw of a silent peer. */
struct sighting {
    int64_t owner; /* a digest */
    int64_t left_ms;
    hfi_time extended_at;
    hfi_time eager_until;
};

/* A new owner means that the waiter was overtaken. Spring has one owner for a whole process, so an
 * expiry that moves more often than renewals would move it means the same. */
static int64_t poll_ms(struct hfi_claim *claim, int64_t owner, int64_t left_ms)
{
    hfi_time now = hfi_now();
    struct sighting *last = claim->state;
    if (!last) {
        claim->state = last = calloc(1, sizeof *last);
        if (!last)
            return POLL_MS;
    } else if (owner != last->owner || left_ms > last->left_ms) {
        if (owner != last->owner || now < hfi_after(last->extended_at, EAGER_FOR_MS / 2))
            last->eager_until = hfi_after(now, EAGER_FOR_MS);
        last->extended_at = now;
    }
    last->owner = owner;
    last->left_ms = left_ms;
    return now < last->eager_until ? EAGER_POLL_MS : POLL_MS - (int64_t)(hfi_random() % 10);
}

/* See wake() in lua/fair_wake.lua. Redisson announces a turn on the claim's own channel, which
 * costs a subscription for each wait, so that is used only behind Redisson. */
static int64_t listen_for_turn(struct hfi_store *store, const struct hfi_claim *claim,
                               const char *lock_channel, bool behind_redisson, int64_t retry_ms)
{
    char channel[HFI_REDIS_DERIVED_SIZE + sizeof ":holdfast:" + HFI_CLAIM_ID_LENGTH];
    char *id = stpcpy(stpcpy(channel, lock_channel), ":holdfast:");
    memcpy(id, claim->id, sizeof claim->id);
    if (behind_redisson)
        retry_ms = hfi_redis_listen(hfi_redis_of(store), channel, claim->name, retry_ms);
    id[HFI_CLIENT_ID_LENGTH] = '\0';
    return hfi_redis_listen(hfi_redis_of(store), channel, claim->name, retry_ms);
}

/* `busy` is the script's {ms left, whether holdfast holds it, a digest of the owner}. */
static int64_t plan_retry(struct hfi_store *store, struct hfi_claim *claim, const redisReply *busy)
{
    int64_t left_ms = busy->element[0]->integer;
    int64_t retry_ms = left_ms < 0 ? 0 : hfi_min(left_ms, HF_LEASE_MAX_MS) + 1;
    if (!hfi_redis_peer_of(store)->redisson_channel && !busy->element[1]->integer)
        retry_ms = poll_ms(claim, busy->element[2]->integer, left_ms);
    struct hfi_redis_lock_request lock;
    hfi_redis_peer_name(&lock, store, claim->name);
    if (hfi_redis_peer_of(store)->queues)
        return listen_for_turn(store, claim, lock.channel, !busy->element[1]->integer, retry_ms);
    if (!hfi_redis_peer_of(store)->redisson_channel && !strpbrk(lock.key, "{}")) {
        char tagged[sizeof lock.channel];
        snprintf(tagged, sizeof tagged, "%s-channel:{%s}", store->space, lock.key);
        hfi_redis_listen_in_slot(hfi_redis_of(store), tagged, claim->name, false);
    }
    return hfi_redis_listen(hfi_redis_of(store), lock.channel, claim->name, retry_ms);
}

static hf_status check_mode(const struct hfi_redis_peer *peer, const struct hfi_claim *claim)
{
    if (claim->limit)
        return hfi_fail(HF_UNSUPPORTED,
                        "compat=%s has no semaphores, so a lock cannot have a limit", peer->compat);
    if (claim->mode == HF_SHARED && !peer->shares)
        return hfi_fail(HF_UNSUPPORTED,
                        "compat=%s has only exclusive locks; compat=redisson-rw has shared ones",
                        peer->compat);
    return HF_OK;
}

static int64_t lease_for(const struct hfi_claim *claim, int64_t wanted_ms)
{
    return claim->mode == HF_SHARED ? hfi_min(wanted_ms, READ_LEASE_MAX_MS) : wanted_ms;
}

/* Redisson's getToken() is the counter, which must not run ahead of the holder. For at_least=, see
 * store/at_least.h. */
static uint32_t tokens_for(const struct hfi_store *store, const struct hfi_ask *ask)
{
    return hfi_redis_peer_of(store)->fenced || store->at_least_ms ? 1 : ask->tokens;
}

hf_status hfi_redis_peer_check_amendment(const struct hfi_store *store,
                                         const struct hfi_claim *claim,
                                         const struct hfi_amendment *amendment)
{
    struct hfi_claim after = {.mode = amendment->share ? HF_SHARED : claim->mode,
                              .limit = amendment->limit};
    hf_status status = check_mode(hfi_redis_peer_of(store), &after);
    int64_t lease_ms = hfi_max(amendment->lease_ms, amendment->renewed_ms);
    if (status == HF_OK && lease_for(&after, lease_ms) < lease_ms)
        return hfi_fail(HF_UNSUPPORTED,
                        "with compat=redisson-rw a shared hold's lease can be %ds at most",
                        READ_LEASE_MAX_MS / 1000);
    return status;
}

hf_status hfi_redis_peer_write_claim(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                     const struct hfi_claim *claim, const struct hfi_ask *ask)
{
    const struct hfi_redis_peer *peer = hfi_redis_peer_of(store);
    hf_status status = check_mode(peer, claim);
    if (status != HF_OK)
        return status;
    hfi_redis_peer_name(lock, store, claim->name);
    hfi_redis_peer_counter(lock->counter, store, lock->key);

    struct hfi_redis_request *request = lock->request;
    hfi_redis_peer_request(lock, store, lock->counter, "claim");
    hfi_redis_add(request, claim->id);
    hfi_redis_add_bytes(request, lock->holder, hfi_redis_describe(lock->holder, claim));
    hfi_redis_add(request, claim->mode == HF_SHARED ? "s" : "x");
    if (peer->fenced)
        hfi_redis_add(request, "fenced");
    else
        hfi_redis_add_int(request, tokens_for(store, ask));
    request->lease_ms = lease_for(claim, ask->lease_ms);
    hfi_redis_add_int(request, request->lease_ms);
    if (peer->queues)
        hfi_redis_add_int(request, ask->queue ? ask->wait_lease_ms : 0);
    if (peer->is_shedlock)
        hfi_redis_add_int(request, store->at_least_ms);
    return HF_OK;
}

hf_status hfi_redis_peer_read_claim(struct hfi_store *store, const redisReply *reply,
                                    struct hfi_claim *claim, const struct hfi_ask *ask,
                                    struct hfi_answer *answer)
{
    answer->lease_ms = lease_for(claim, ask->lease_ms);
    answer->cut_short = answer->lease_ms < ask->lease_ms;
    answer->tokens = tokens_for(store, ask);
    if (hfi_redis_reply_is(reply, "iii")) {
        if (ask->queue)
            answer->retry_ms = plan_retry(store, claim, reply);
        return HF_BUSY;
    }
    if (reply->type != REDIS_REPLY_STRING || !hfi_parse_int(reply->str, &answer->token))
        return hfi_redis_unexpected();
    return HF_OK;
}

void hfi_redis_peer_write_release(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                  const struct hfi_claim *claim)
{
    hfi_redis_peer_name(lock, store, claim->name);
    hfi_redis_peer_request(lock, store, NULL, "release");
    hfi_redis_add(lock->request, claim->id);
    if (hfi_redis_peer_of(store)->is_shedlock)
        hfi_redis_add_int(lock->request, claim->token);
}

void hfi_redis_peer_write_renewal(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                                  struct hfi_renewal *renewal)
{
    renewal->lease_ms = lease_for(renewal->claim, renewal->lease_ms);
    hfi_redis_peer_name(lock, store, renewal->claim->name);
    hfi_redis_peer_hold_request(lock, store, "renew");
    hfi_redis_add(lock->request, renewal->claim->id);
    hfi_redis_add_int(lock->request, renewal->claim->token);
    hfi_redis_add_int(lock->request, renewal->lease_ms);
}
