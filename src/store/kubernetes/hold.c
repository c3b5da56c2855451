#include "store/kubernetes/hold.h"

#include "store/kubernetes/edit.h"
#include "store/kubernetes/expiry.h"
#include "store/kubernetes/leases.h"

/* One operation on one Lease. */
struct change {
    struct kube_store *kube;
    struct kube_name name;
    struct kube_view view;
    const struct hfi_claim *claim; /* NULL for a break */
    const struct hfi_call *call;
};

typedef hf_status (*change_fn)(struct change *change, void *arg);

static bool is_own(const struct change *change)
{
    const struct kube_lease *lease = change->view.lease;
    return hfi_kube_is_held_by(lease, change->claim->id) && lease->token == change->claim->token &&
           hfi_kube_is_live(change->kube, &change->view);
}

/* Calls `apply` with each newer version until its write is no conflict. A holder starts from the
 * version that it last wrote, which saves the read. */
static hf_status make_change(struct kube_store *kube, const char *lock,
                             const struct hfi_claim *claim, change_fn apply, void *arg,
                             const struct hfi_call *call)
{
    struct change change = {kube, .claim = claim, .call = call};
    hf_status status = hfi_kube_name(kube, lock, &change.name);
    if (status != HF_OK)
        return status;
    bool recalled = claim && hfi_kube_recall(kube, &change.name, &change.view) && is_own(&change);
    status = recalled ? apply(&change, arg) : HF_CONFLICT;
    while (status == HF_CONFLICT) {
        status = hfi_kube_get(kube, &change.name, &change.view, call);
        if (status == HF_OK)
            status = apply(&change, arg);
    }
    hfi_kube_view_clear(&change.view);
    return status;
}

static hf_status update(struct change *change, json_t *json, const char *manager)
{
    return hfi_kube_update(change->kube, &change->name, json, manager, &change->view, change->call);
}

hf_status hfi_kube_extend(struct kube_store *kube, const struct kube_name *name,
                          struct kube_view *view, int64_t lease_ms, const struct hfi_call *call)
{
    const struct kube_lease *lease = view->lease;
    /* The promise, where it is known, since rounding the duration up each time would never end. */
    int64_t promised_ms = hfi_min(hfi_kube_number(lease->holder, "lease_ms"), lease->duration_ms);
    int64_t age_ms = hfi_max(hfi_now() - hfi_kube_expiry(kube, view).since, 0) / HFI_MS;
    int64_t left_ms = (promised_ms > 0 ? promised_ms : lease->duration_ms) - age_ms;
    json_t *json = hfi_kube_renewed(kube, lease, hfi_max(lease_ms, left_ms));
    return hfi_kube_update(kube, name, json, KUBE_AS_HOLDER, view, call);
}

static hf_status renew_one(struct change *change, void *arg)
{
    struct hfi_renewal *renewal = arg;
    hf_status status = HF_OK;
    if (!is_own(change))
        renewal->result = HFI_RENEWAL_GONE;
    else if (change->view.lease->revoked)
        renewal->result = HFI_RENEWAL_REVOKED;
    else if ((status = hfi_kube_extend(change->kube, &change->name, &change->view,
                                       renewal->lease_ms, change->call)) == HF_OK)
        renewal->result = HFI_RENEWAL_EXTENDED;
    return status;
}

hf_status hfi_kube_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         const struct hfi_call *call)
{
    hf_status failure = HF_OK;
    char message[HFI_MESSAGE_SIZE];
    for (struct hfi_renewal *it = renewals; it < renewals + count; it++) {
        if (it->result != HFI_RENEWAL_UNKNOWN) /* from the attempt that this one repeats */
            continue;
        hf_status status =
            make_change(hfi_kube_of(store), it->claim->name, it->claim, renew_one, it, call);
        if (status == HF_UNAVAILABLE || status == HF_CANCELLED)
            return status;
        /* Rights and admission rules can differ by name, so the others go on. */
        if (status != HF_OK) {
            failure = status;
            hfi_save_error(message);
        }
    }
    return failure == HF_OK ? HF_OK : hfi_fail(failure, "%s", message);
}

static hf_status vacate(struct change *change)
{
    struct kube_store *kube = change->kube;
    if (!hfi_kube_is_disposable(change->view.lease))
        return update(change, hfi_kube_released(kube, change->view.lease), KUBE_AS_HOLDER);
    hf_status status = hfi_kube_delete(kube, &change->name, &change->view, change->call);
    if (status != HF_DENIED || !hfi_kube_has_holder(change->view.lease))
        return status;
    /* The missing right is reported, but need not keep others waiting. */
    char refusal[HFI_MESSAGE_SIZE];
    hfi_save_error(refusal);
    status = update(change, hfi_kube_released(kube, change->view.lease), KUBE_AS_HOLDER);
    return status == HF_OK
               ? hfi_fail(HF_DENIED, "the lock is free, but its Lease stays: %s", refusal)
               : status;
}

static hf_status release_one(struct change *change, void *unused)
{
    (void)unused;
    const struct kube_lease *lease = change->view.lease;
    bool own = hfi_kube_is_held_by(lease, change->claim->id);
    bool intact = own && !lease->revoked && hfi_kube_is_live(change->kube, &change->view);
    /* A claim that failed between making a Lease and taking it has left a blank one. Deleting that
     * also stops a grant that is still on its way. */
    bool blank = lease && !hfi_kube_has_holder(lease) && hfi_kube_is_disposable(lease) &&
                 change->claim->token == 0;
    hf_status status = own || blank ? vacate(change) : HF_OK;
    return status == HF_OK && !intact ? HF_LOST : status;
}

hf_status hfi_kube_give_up(struct kube_store *kube, const struct hfi_claim *claim,
                           const struct hfi_call *call)
{
    return make_change(kube, claim->name, claim, release_one, NULL, call);
}

static hf_status amend_one(struct change *change, void *arg)
{
    const struct hfi_amendment *amendment = arg;
    if (!is_own(change) || change->view.lease->revoked)
        return HF_LOST;
    hf_status status = HF_OK;
    if (amendment->label) {
        json_t *label = json_string(amendment->label);
        status = update(change, hfi_kube_with_note(change->view.lease, "label", label),
                        KUBE_AS_BYSTANDER);
    }
    if (status != HF_OK || !amendment->lease_ms)
        return status;
    status = update(change, hfi_kube_renewed(change->kube, change->view.lease, amendment->lease_ms),
                    KUBE_AS_HOLDER);
    return status == HF_UNAVAILABLE ? HF_IN_DOUBT : status;
}

hf_status hfi_kube_amend(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    if (amendment->share)
        return hfi_fail(HF_UNSUPPORTED, "a Lease has one holder, so a hold cannot become shared");
    struct hfi_amendment wanted = *amendment;
    return make_change(hfi_kube_of(store), claim->name, claim, amend_one, &wanted, call);
}

struct target {
    int64_t token;
    bool now;
};

static hf_status revoke_one(struct change *change, void *arg)
{
    struct target *target = arg;
    const struct kube_lease *lease = change->view.lease;
    if (!hfi_kube_has_holder(lease) || (target->token && lease->token != target->token))
        return HF_NOT_FOUND;
    bool live = hfi_kube_is_live(change->kube, &change->view);
    if (live && !target->now && !lease->token)
        return hfi_fail(HF_UNSUPPORTED, "the holder is not holdfast and cannot be asked to stop, "
                                        "so its Lease can only be broken at once (--now)");
    /* Whoever follows this holder, after a conflict, is not meant. */
    target->token = lease->token;
    hf_status status =
        target->now || !live
            ? vacate(change)
            : update(change, hfi_kube_with_note(lease, "revoked", json_true()), KUBE_AS_BYSTANDER);
    if (status == HF_UNAVAILABLE)
        return HF_IN_DOUBT;
    return status == HF_OK && !live ? HF_NOT_FOUND : status;
}

hf_status hfi_kube_revoke(struct hfi_store *store, const char *lock, int64_t token, bool now,
                          const struct hfi_call *call)
{
    struct target target = {token, now};
    return make_change(hfi_kube_of(store), lock, NULL, revoke_one, &target, call);
}
