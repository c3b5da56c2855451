#include "store/kubernetes/claim.h"

#include <stdlib.h>

#include "store/kubernetes/edit.h"
#include "store/kubernetes/expiry.h"
#include "store/kubernetes/follow.h"
#include "store/kubernetes/hold.h"
#include "store/kubernetes/leases.h"

/* A wait must not end as busy on the word of a watch that may have fallen silent. So it asks the
 * server in its last moments, which take in at least one resend. */
enum { LAST_MOMENTS_MS = 1200 };

/* After losing this many races in a row, a waiter stands back for a moment. */
enum { RACES_MAX = 3, STAND_BACK_MS = 50 };

/* What a contender must have added to the annotation's count for a write to be worth it. */
enum { WORTH_NOTING_MS = 200 };

struct claim_state {
    bool wrote;     /* the Lease may be its own, or a blank one that it made */
    uint64_t noted; /* the record on which it has left its clock */
};

struct attempt {
    struct kube_store *kube;
    struct kube_name name;
    struct kube_view view;
    struct claim_state *state;
    const struct hfi_call *call;
};

/* Tells later contenders how long the record has stood still, if the holder seems dead and that
 * would be news to them. A failure costs only time. */
static void bear_witness(struct attempt *attempt)
{
    struct kube_store *kube = attempt->kube;
    const struct kube_lease *lease = attempt->view.lease;
    struct kube_expiry expiry = hfi_kube_expiry(kube, &attempt->view);
    hfi_time now = hfi_now();
    int64_t gain_ms = (now - expiry.since) / HFI_MS - WORTH_NOTING_MS;
    bool is_news = hfi_kube_own_stamp(kube, lease) == HFI_NEVER ||
                   gain_ms >= hfi_kube_number(lease->seen, "ms");
    /* A live holder is not to be disturbed. */
    if (!is_news || now < expiry.surely_stale_at)
        return;
    attempt->state->noted = lease->record;
    hfi_kube_update(kube, &attempt->name, hfi_kube_witnessed(kube, lease, expiry.since),
                    KUBE_AS_BYSTANDER, &attempt->view, attempt->call);
}

/* For a try that finds a holder which seems dead. It stays to see the lease out, if half of its
 * time is enough. If tries come from ever new machines, each stays that long, and they add up. */
static hf_status linger(struct attempt *attempt)
{
    const struct kube_lease *lease = attempt->view.lease;
    struct kube_expiry expiry = hfi_kube_expiry(attempt->kube, &attempt->view);
    hfi_time limit = hfi_call_share(attempt->call, 2).deadline;
    /* The holder's own stamp is there from the start. */
    size_t stamps = json_object_size(json_object_get(lease->seen, "clocks"));
    bool follows_strangers =
        stamps > (lease->token ? 1U : 0U) && hfi_kube_own_stamp(attempt->kube, lease) == HFI_NEVER;
    if (hfi_now() < expiry.surely_stale_at || (expiry.at > limit && !follows_strangers))
        return HF_OK;
    return hfi_kube_sleep(hfi_min(expiry.at, limit), attempt->call);
}

/* A Lease is made blank and then taken, because a token needs a version to come from. */
static hf_status take(struct attempt *attempt, const struct hfi_claim *claim, int64_t lease_ms)
{
    struct kube_store *kube = attempt->kube;
    const struct kube_name *name = &attempt->name;
    struct kube_view *view = &attempt->view;
    if (view->lease && view->lease->deleted) { /* it would vanish under its holder */
        hfi_reached(&kube->base);
        return hfi_fail(HF_UNAVAILABLE,
                        "the Lease '%s' is being deleted, and waits for its finalizers",
                        name->object);
    }
    attempt->state->wrote = true;
    bool makes = !view->lease;
    hf_status status =
        makes ? hfi_kube_create(kube, name, hfi_kube_blank(kube, name), view, attempt->call)
              : HF_OK;
    if (status != HF_OK)
        return status;
    if (makes && hfi_kube_has_holder(view->lease)) /* an admission rule has changed it */
        return HF_CONFLICT;
    json_t *json = hfi_kube_granted(kube, name, view->lease, claim, lease_ms);
    status = hfi_kube_update(kube, name, json, KUBE_AS_HOLDER, view, attempt->call);
    if (makes && (status == HF_DENIED || status == HF_INVALID)) {
        /* The core does not withdraw a claim that was refused. */
        char refusal[HFI_MESSAGE_SIZE];
        hfi_save_error(refusal);
        hfi_kube_delete(kube, name, view, attempt->call);
        hfi_set_error("%s", refusal);
    }
    return status;
}

/* Acts on the version in the view. HF_CONFLICT if that is out of date. */
static hf_status decide(struct attempt *attempt, const struct hfi_claim *claim,
                        const struct hfi_ask *ask)
{
    struct kube_store *kube = attempt->kube;
    struct kube_view *view = &attempt->view;
    bool own = hfi_kube_is_held_by(view->lease, claim->id);
    hf_status status = HF_OK;
    if (!ask->queue && !own && hfi_kube_is_live(kube, view) && (status = linger(attempt)) != HF_OK)
        return status;
    if (!hfi_kube_is_live(kube, view))
        return take(attempt, claim, ask->lease_ms);
    if (!own)
        return HF_BUSY;
    attempt->state->wrote = true;
    return view->lease->revoked
               ? HF_LOST
               : hfi_kube_extend(kube, &attempt->name, view, ask->lease_ms, attempt->call);
}

static hf_status stay_outside(struct attempt *attempt, const struct hfi_ask *ask,
                              struct hfi_answer *answer)
{
    struct kube_store *kube = attempt->kube;
    if (!ask->queue || attempt->state->noted != attempt->view.lease->record)
        bear_witness(attempt);
    if (!hfi_kube_has_holder(attempt->view.lease))
        return HF_BUSY;
    hfi_time left = hfi_kube_expiry(kube, &attempt->view).at - hfi_now();
    if (!ask->queue || hfi_now() + left > ask->deadline)
        hfi_kube_warn_if_stale(kube, &attempt->name, &attempt->view);
    if (!ask->queue)
        return HF_BUSY;
    answer->from_memory = attempt->view.from_memory;
    answer->retry_ms = hfi_max(left, 0) / HFI_MS + 1;
    hf_status status = hfi_kube_follow(kube, &attempt->name, KUBE_AWAITED);
    return status == HF_OK ? HF_BUSY : status;
}

static hf_status contend(struct attempt *attempt, const struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer)
{
    bool must_ask = !ask->queue || hfi_after(hfi_now(), LAST_MOMENTS_MS) >= ask->deadline;
    hf_status status = HF_CONFLICT;
    for (int races = 0; status == HF_CONFLICT; races++) {
        if (ask->queue && races == RACES_MAX) {
            answer->retry_ms = STAND_BACK_MS;
            return HF_BUSY;
        }
        status = (must_ask || races > 0 ? hfi_kube_get : hfi_kube_look)(
            attempt->kube, &attempt->name, &attempt->view, attempt->call);
        if (status == HF_OK)
            status = decide(attempt, claim, ask);
    }
    if (status == HF_BUSY)
        return stay_outside(attempt, ask, answer);
    if (status != HF_OK)
        return status;
    if (!hfi_kube_is_held_by(attempt->view.lease, claim->id))
        return hfi_fail(HF_INVALID, "the server has changed the Lease's holder as it was written");
    answer->token = attempt->view.lease->token;
    answer->tokens = (uint32_t)hfi_min(ask->tokens, KUBE_TOKENS);
    answer->lease_ms = ask->lease_ms;
    return HF_OK;
}

hf_status hfi_kube_claim(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer,
                         const struct hfi_call *call)
{
    answer->unsent = true;
    if (claim->mode != HF_EXCLUSIVE)
        return hfi_fail(HF_UNSUPPORTED,
                        "a Lease has one holder, so a lock cannot be shared or have a limit");
    if (!claim->state && !(claim->state = calloc(1, sizeof(struct claim_state))))
        return hfi_no_memory();
    struct attempt attempt = {hfi_kube_of(store), .state = claim->state, .call = call};
    hf_status status = hfi_kube_name(attempt.kube, claim->name, &attempt.name);
    if (status == HF_OK)
        status = contend(&attempt, claim, ask, answer);
    hfi_kube_view_clear(&attempt.view);
    answer->unsent = !attempt.state->wrote;
    return status;
}

hf_status hfi_kube_release(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call)
{
    struct attempt attempt = {hfi_kube_of(store), .state = claim->state, .call = call};
    if (!attempt.state || attempt.state->wrote)
        return hfi_kube_give_up(attempt.kube, claim, call);
    /* A waiter that gives up on a dead holder passes on the time that it has watched. */
    if (attempt.state->noted && hfi_kube_name(attempt.kube, claim->name, &attempt.name) == HF_OK &&
        hfi_kube_recall(attempt.kube, &attempt.name, &attempt.view) &&
        attempt.view.lease->record == attempt.state->noted)
        bear_witness(&attempt);
    hfi_kube_view_clear(&attempt.view);
    return HF_OK;
}
