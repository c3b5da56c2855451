#include "store/redis/layouts/native.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/redis/layouts/keys.h"
#include "store/redis/topology/listener.h"
#include "store/redis/topology/routing.h"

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

static hf_status read_answer(const redisReply *reply, const struct hfi_ask *ask,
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
    return HF_BUSY;
}

hf_status hfi_redis_native_claim(struct hfi_store *store, struct hfi_claim *claim,
                                 const struct hfi_ask *ask, struct hfi_answer *answer,
                                 const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    char counter[HFI_REDIS_KEY_SIZE];
    char holder[2 * HF_NAME_MAX];
    hfi_redis_key(key, store, "lock", claim->name);
    hfi_redis_counter_key(counter, store, claim->name);
    snprintf(holder, sizeof holder, "%c%" PRIu32 " %" PRId64 " %s %s",
             claim->mode == HF_SHARED ? 's' : 'x', claim->limit, claim->pid, claim->host,
             claim->label);

    struct hfi_redis_request request;
    hfi_redis_script(&request, &claim_script, 2, key);
    hfi_redis_add(&request, counter);
    hfi_redis_add(&request, claim->id);
    hfi_redis_add(&request, holder);
    hfi_redis_add_int(&request, ask->tokens);
    hfi_redis_add_int(&request, ask->lease_ms);
    hfi_redis_add_int(&request, ask->queue ? ask->wait_lease_ms : 0);
    request.lease_ms = ask->lease_ms;
    hf_status status =
        hfi_redis_run(hfi_redis_of(store), &request, 1, HFI_REDIS_DURABLE | HFI_REDIS_GRANT, call);
    answer->unsent = request.unsent;
    if (status != HF_OK)
        return status;
    status = read_answer(request.reply, ask, answer);
    freeReplyObject(request.reply);

    if (status == HF_BUSY && ask->queue) {
        char channel[HFI_REDIS_KEY_SIZE];
        snprintf(channel, sizeof channel, "%s:wake:%s", store->space, store->client_id);
        answer->retry_ms = hfi_redis_listen(hfi_redis_of(store), channel, NULL, answer->retry_ms);
    }
    return status;
}

/* Durable, because a release that a failover forgot would leave the lock taken for a whole lease.
 */
hf_status hfi_redis_native_release(struct hfi_store *store, const struct hfi_claim *claim,
                                   const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_key(key, store, "lock", claim->name);
    struct hfi_redis_request request;
    hfi_redis_script(&request, &release_script, 1, key);
    hfi_redis_add(&request, claim->id);
    int64_t released;
    hf_status status =
        hfi_redis_run_int(hfi_redis_of(store), &request, HFI_REDIS_DURABLE, &released, call);
    return status == HF_OK && released != 1 ? HF_LOST : status;
}

/* One script for each hold, in one pipeline: a Cluster lets a script touch only one slot. */
hf_status hfi_redis_native_renew(struct hfi_store *store, struct hfi_renewal *renewals,
                                 size_t count, const struct hfi_call *call)
{
    struct hfi_redis_request *requests = malloc(count * (sizeof *requests + HFI_REDIS_KEY_SIZE));
    if (!requests)
        return hfi_no_memory();
    for (size_t i = 0; i < count; i++) {
        char *key = (char *)(requests + count) + i * HFI_REDIS_KEY_SIZE;
        hfi_redis_key(key, store, "lock", renewals[i].claim->name);
        hfi_redis_script(&requests[i], &renew_script, 1, key);
        hfi_redis_add(&requests[i], renewals[i].claim->id);
        hfi_redis_add_int(&requests[i], renewals[i].claim->token);
        hfi_redis_add_int(&requests[i], renewals[i].lease_ms);
        requests[i].lease_ms = renewals[i].lease_ms;
    }
    hf_status status = hfi_redis_run(hfi_redis_of(store), requests, count, HFI_REDIS_DURABLE, call);
    for (size_t i = 0; i < count; i++) {
        redisReply *reply = requests[i].reply;
        if (reply && reply->type == REDIS_REPLY_INTEGER)
            renewals[i].result = reply->integer == 1    ? HFI_RENEWAL_EXTENDED
                                 : reply->integer == -1 ? HFI_RENEWAL_REVOKED
                                                        : HFI_RENEWAL_GONE;
        else if (reply)
            status = hfi_redis_unexpected();
        freeReplyObject(reply);
    }
    free(requests);
    return status;
}
