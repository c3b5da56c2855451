#include "store/etcd/claim.h"

#include <stdlib.h>

#include "store/etcd/enter.h"
#include "store/etcd/extend.h"
#include "store/etcd/listener.h"
#include "store/etcd/release.h"
#include "store/etcd/tenants.h"

enum { UNWATCHED_POLL_MS = 100 };

static hf_status lost(void)
{
    return hfi_fail(HF_LOST, "the claim has expired, or was removed or broken");
}

/* Decides, once, which kind of lease the claim has, and spares a tenant for as long as it may wait.
 */
static hf_status prepare(struct etcd_attempt *attempt, struct hfi_claim *claim)
{
    struct etcd_store *etcd = attempt->op.etcd;
    hfi_time expiry = hfi_after(hfi_now(), attempt->ask->wait_lease_ms);
    if (!claim->state && !(claim->state = calloc(1, sizeof(struct etcd_claim_state))))
        return hfi_no_memory();
    struct etcd_claim_state *state = claim->state;
    if (state->tenant)
        return hfi_etcd_tenant_extend(etcd, claim->id, expiry) ? HF_OK : lost();
    if (attempt->ask->detached || hfi_claim_is_keyed(claim))
        return HF_OK;
    hf_status status = hfi_etcd_tenant_add(etcd, claim->id, attempt->key, expiry);
    state->tenant = status == HF_OK;
    return status;
}

/* Sees that the claim lives for the lease of a hold or of a waiter. That needs no request if it is
 * on `lease`, the id of one that this attempt has made sure of. */
static hf_status secure(struct etcd_attempt *attempt, int64_t lease, bool held,
                        struct hfi_answer *answer)
{
    const struct hfi_claim *claim = attempt->claim;
    bool tenant = hfi_etcd_is_tenant(claim);
    int64_t wanted_ms = held ? attempt->ask->lease_ms : attempt->ask->wait_lease_ms;
    for (size_t i = 0; i < 2 && lease; i++) {
        const struct etcd_lease *known = &attempt->leases[i];
        int64_t left_ms = hfi_etcd_lease_left_ms(known, answer->since);
        if (known->id != lease || known->asked_s != hfi_etcd_seconds(wanted_ms) ||
            left_ms < wanted_ms * 9 / 10)
            continue;
        answer->lease_ms = hfi_min(wanted_ms, left_ms);
        hfi_time expiry = hfi_after(hfi_now(), wanted_ms);
        return !tenant || hfi_etcd_tenant_extend(attempt->op.etcd, claim->id, expiry) ? HF_OK
                                                                                      : lost();
    }
    struct etcd_extension extension = {
        .claim = claim, .token = answer->token, .held = held, .lease_ms = wanted_ms};
    hf_status status = tenant ? hfi_etcd_extend_tenants(&attempt->op, &extension, 1)
                              : hfi_etcd_extend_own(&attempt->op, &extension);
    answer->lease_ms = extension.lease_ms;
    return status == HF_OK && extension.result != HFI_RENEWAL_EXTENDED ? lost() : status;
}

/* Takes out a claim that this attempt should not have put in, and returns `verdict`. */
static hf_status back_out(struct etcd_attempt *attempt, const struct etcd_entry *entry,
                          hf_status verdict)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    bool removed;
    hf_status status = hfi_claim_is_keyed(attempt->claim)
                           ? hfi_etcd_remove_unchanged(&attempt->op, entry, &removed)
                           : hfi_etcd_remove(&attempt->op, entry, &removed);
    if (status != HF_OK)
        return status;
    attempt->written = !removed;
    return hfi_fail(verdict, "%s", message);
}

static hf_status wait_at(struct etcd_attempt *attempt, size_t place, struct hfi_answer *answer)
{
    const struct etcd_view *view = &attempt->view;
    const struct hfi_claim *claim = attempt->claim;
    hf_status status = secure(attempt, view->queue.entries[place].kv->lease, false, answer);
    if (status != HF_OK)
        return status;
    if (!hfi_claim_is_keyed(claim) &&
        !hfi_etcd_await(attempt->op.etcd, claim, &view->queue, place, view->revision))
        answer->retry_ms = UNWATCHED_POLL_MS;
    return HF_BUSY;
}

/* Answers from the queue as it was last seen. */
static hf_status decide(struct etcd_attempt *attempt, struct hfi_answer *answer)
{
    const struct hfi_claim *claim = attempt->claim;
    const struct etcd_queue *queue = &attempt->view.queue;
    size_t place = hfi_etcd_queue_find(queue, attempt->key);
    if (place == queue->count)
        return attempt->ask->queue ? lost() : HF_BUSY;
    const struct etcd_entry *entry = &queue->entries[place];
    bool keyed = hfi_claim_is_keyed(claim);
    bool held = place < queue->holders;
    answer->token = hfi_etcd_token(attempt->op.etcd, entry->kv->create_revision);
    if (!entry->ours || entry->revoked ||
        (!held && entry->permits != hfi_etcd_entry_of(claim).permits))
        return lost();

    /* A keyed claim that was there before may be another call's. */
    bool is_new = keyed ? attempt->written : claim->token == 0;
    if (is_new && entry->mode == HF_SHARED &&
        hfi_etcd_queue_check_limit(queue, place, entry->limit) != HF_OK)
        return back_out(attempt, entry, HF_INVALID);
    if (!held && !attempt->ask->queue)
        return is_new ? back_out(attempt, entry, HF_BUSY) : HF_BUSY;
    if (!held)
        return wait_at(attempt, place, answer);

    hfi_etcd_stop_awaiting(attempt->op.etcd, claim->id);
    /* A keyed claim is written at its grant, which is what stops another call's withdrawal. */
    bool as_it_is = !entry->moving && (entry->granted_ms || (is_new && !keyed));
    return secure(attempt, as_it_is ? entry->kv->lease : 0, true, answer);
}

static hf_status advance(struct etcd_attempt *attempt, struct hfi_answer *answer)
{
    struct etcd_op *op = &attempt->op;
    const struct hfi_claim *claim = attempt->claim;
    hf_status status;
    if (claim->token == 0 || hfi_claim_is_keyed(claim)) {
        status = hfi_etcd_enter(attempt);
        if (status == HF_OK && attempt->first_at) {
            answer->token = hfi_etcd_token(op->etcd, attempt->first_at);
            return secure(attempt, attempt->leases[0].id, true, answer);
        }
    } else if (hfi_etcd_standing(op->etcd, claim->id) == ETCD_WAITS_FAR_BACK) {
        /* If each of a long queue's waiters read all of it every second, that would swamp the
         * server. */
        answer->token = claim->token;
        status = secure(attempt, 0, false, answer);
        return status == HF_OK ? HF_BUSY : status;
    } else {
        if (hfi_etcd_is_tenant(claim))
            attempt->leases[0] =
                hfi_etcd_lease_find(op->etcd, hfi_etcd_seconds(attempt->ask->wait_lease_ms));
        status = hfi_etcd_view_read(op, claim->name, attempt->leases, &attempt->view);
    }
    return status == HF_OK ? decide(attempt, answer) : status;
}

hf_status hfi_etcd_claim(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer,
                         const struct hfi_call *call)
{
    struct etcd_attempt attempt = {.op = hfi_etcd_op(store, call), .claim = claim, .ask = ask};
    struct etcd_store *etcd = attempt.op.etcd;
    if (etcd->compat && claim->mode == HF_SHARED)
        return hfi_fail(HF_UNSUPPORTED, "compat=etcd has no shared mode");
    hfi_etcd_claim_key(etcd, claim, attempt.key);
    hf_status status = prepare(&attempt, claim);
    if (status == HF_OK) {
        hfi_etcd_tenant_set_asking(etcd, claim->id, true);
        status = advance(&attempt, answer);
        if (status == HF_UNAVAILABLE) /* a resend follows */
            hfi_etcd_tenant_extend(etcd, claim->id, hfi_after(hfi_now(), ask->wait_lease_ms));
        hfi_etcd_tenant_set_asking(etcd, claim->id, false);
    }
    hfi_etcd_view_clear(&attempt.view);
    answer->tokens = (uint32_t)hfi_min(ask->tokens, hfi_etcd_tokens_per_key(etcd));

    struct etcd_claim_state *state = claim->state;
    if (!state)
        return status;
    state->written |= attempt.written;
    answer->unsent = !state->written && !hfi_claim_is_keyed(claim);
    /* The core releases neither a claim that was never sent nor a try that was busy. */
    if (state->tenant && (answer->unsent || (status == HF_BUSY && !ask->queue))) {
        hfi_etcd_tenant_remove(etcd, claim->id);
        state->tenant = false;
    }
    return status;
}

hf_status hfi_etcd_keep_waiting(struct hfi_store *store, struct hfi_step *steps, size_t count,
                                const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    struct etcd_extension extensions[HFI_BATCH_MAX];
    size_t waiting = 0;
    for (struct hfi_step *step = steps; step < steps + count; step++) {
        const struct hfi_claim *claim = step->claim;
        step->look_again =
            !hfi_etcd_is_tenant(claim) || hfi_etcd_standing(op.etcd, claim->id) == ETCD_UNSURE;
        if (!step->look_again)
            extensions[waiting++] = (struct etcd_extension){
                .claim = claim, .token = claim->token, .lease_ms = step->ask.wait_lease_ms};
    }
    hf_status status = hfi_etcd_extend_tenants(&op, extensions, waiting);

    const struct etcd_extension *extension = extensions;
    for (struct hfi_step *step = steps; step < steps + count; step++) {
        enum hfi_renewal_result result = HFI_RENEWAL_GONE;
        if (!step->look_again) {
            step->answer.lease_ms = extension->lease_ms;
            result = extension++->result;
        }
        step->look_again = result != HFI_RENEWAL_EXTENDED;
        if (result != HFI_RENEWAL_UNKNOWN)
            hfi_step_end(step, HF_BUSY);
    }
    return status;
}
