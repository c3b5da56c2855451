#include "store/redis/layouts/peer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/text.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/listener.h"
#include "store/redis/topology/routing.h"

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

/* `busy` is the script's {ms left, whether holdfast holds it, a digest of the owner}. */
static int64_t plan_retry(struct hfi_store *store, struct hfi_claim *claim, const char *channel,
                          const redisReply *busy)
{
    int64_t left_ms = busy->element[0]->integer;
    int64_t retry_ms = left_ms < 0 ? 0 : hfi_min(left_ms, HF_LEASE_MAX_MS) + 1;
    if (!hfi_redis_peer_of(store)->redisson_channel && !busy->element[1]->integer)
        retry_ms = poll_ms(claim, busy->element[2]->integer, left_ms);
    return hfi_redis_listen(hfi_redis_of(store), channel, claim->name, retry_ms);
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

hf_status hfi_redis_peer_claim(struct hfi_store *store, struct hfi_claim *claim,
                               const struct hfi_ask *ask, struct hfi_answer *answer,
                               const struct hfi_call *call)
{
    const struct hfi_redis_peer *peer = hfi_redis_peer_of(store);
    hf_status status = check_mode(peer, claim);
    if (status != HF_OK)
        return status;
    bool shared = claim->mode == HF_SHARED;
    answer->lease_ms = shared ? hfi_min(ask->lease_ms, READ_LEASE_MAX_MS) : ask->lease_ms;
    answer->cut_short = answer->lease_ms < ask->lease_ms;
    /* Redisson's getToken() is the counter, which must not run ahead of the holder. */
    answer->tokens = peer->fenced ? 1 : ask->tokens;

    struct hfi_redis_peer_names names;
    char counter[HFI_REDIS_PEER_NAME_SIZE];
    char description[2 * HF_NAME_MAX];
    hfi_redis_peer_name(&names, store, claim->name);
    hfi_redis_peer_counter(counter, store, names.key);
    snprintf(description, sizeof description, "%" PRId64 " %s %s", claim->pid, claim->host,
             claim->label);

    struct hfi_redis_request request;
    hfi_redis_peer_request(&request, store, &names, counter, "claim");
    hfi_redis_add(&request, claim->id);
    hfi_redis_add(&request, description);
    hfi_redis_add(&request, shared ? "s" : "x");
    if (peer->fenced)
        hfi_redis_add(&request, "fenced");
    else
        hfi_redis_add_int(&request, answer->tokens);
    hfi_redis_add_int(&request, answer->lease_ms);
    request.lease_ms = answer->lease_ms;
    status =
        hfi_redis_run(hfi_redis_of(store), &request, 1, HFI_REDIS_DURABLE | HFI_REDIS_GRANT, call);
    answer->unsent = request.unsent;
    if (status != HF_OK)
        return status;

    const redisReply *reply = request.reply;
    if (hfi_redis_reply_is(reply, "iii")) {
        status = HF_BUSY;
        if (ask->queue)
            answer->retry_ms = plan_retry(store, claim, names.channel, reply);
    } else if (reply->type != REDIS_REPLY_STRING || !hfi_parse_int(reply->str, &answer->token)) {
        status = hfi_redis_unexpected();
    }
    freeReplyObject(request.reply);
    return status;
}

hf_status hfi_redis_peer_release(struct hfi_store *store, const struct hfi_claim *claim,
                                 const struct hfi_call *call)
{
    struct hfi_redis_peer_names names;
    hfi_redis_peer_name(&names, store, claim->name);
    struct hfi_redis_request request;
    hfi_redis_peer_request(&request, store, &names, NULL, "release");
    hfi_redis_add(&request, claim->id);
    int64_t released;
    hf_status status =
        hfi_redis_run_int(hfi_redis_of(store), &request, HFI_REDIS_DURABLE, &released, call);
    return status == HF_OK && released != 1 ? HF_LOST : status;
}

hf_status hfi_redis_peer_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                               const struct hfi_call *call)
{
    struct hfi_redis_request *requests =
        malloc(count * (sizeof *requests + sizeof(struct hfi_redis_peer_names)));
    if (!requests)
        return hfi_no_memory();
    struct hfi_redis_peer_names *names = (struct hfi_redis_peer_names *)(requests + count);
    for (size_t i = 0; i < count; i++) {
        const struct hfi_claim *claim = renewals[i].claim;
        hfi_redis_peer_name(&names[i], store, claim->name);
        hfi_redis_peer_request(&requests[i], store, &names[i], NULL, "renew");
        hfi_redis_add(&requests[i], claim->id);
        hfi_redis_add_int(&requests[i], claim->token);
        if (claim->mode == HF_SHARED)
            renewals[i].lease_ms = hfi_min(renewals[i].lease_ms, READ_LEASE_MAX_MS);
        hfi_redis_add_int(&requests[i], renewals[i].lease_ms);
        requests[i].lease_ms = renewals[i].lease_ms;
    }
    hf_status status = hfi_redis_run(hfi_redis_of(store), requests, count, HFI_REDIS_DURABLE, call);
    for (size_t i = 0; i < count; i++) {
        redisReply *reply = requests[i].reply;
        if (reply && reply->type == REDIS_REPLY_INTEGER)
            renewals[i].result = reply->integer == 1 ? HFI_RENEWAL_EXTENDED : HFI_RENEWAL_GONE;
        else if (reply)
            status = hfi_redis_unexpected();
        freeReplyObject(reply);
    }
    free(requests);
    return status;
}
