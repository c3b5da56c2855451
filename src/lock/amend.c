#include "lock/amend.h"

#include "base/text.h"
#include "lock/cohort.h"
#include "lock/hold.h"
#include "lock/loss.h"
#include "lock/unlock.h"
#include "store/seats.h"

static hf_status amend_seat(hf_client *client, const struct hfi_claim *claim,
                            const struct hfi_amendment *amendment)
{
    struct hfi_store *store = client->store;
    if (claim->delivery)
        return hfi_fail(HF_UNSUPPORTED, "the hold of a task cannot be changed");
    if (!store->ops->amend)
        return hfi_fail(HF_UNSUPPORTED, "this store cannot change a hold");
    struct hfi_call call = hfi_store_call(store);
    hf_status status = store->ops->amend(store, claim, amendment, &call);
    if (!hfi_client_may_resend(client, status, &call))
        return status;
    status = store->ops->amend(store, claim, amendment, &call);
    return status == HF_INVALID || status == HF_UNSUPPORTED ? HF_IN_DOUBT : status;
}

/* Each seat has a lease, but the label that is shown is that of the last. */
hf_status hfi_amend(hf_client *client, const struct hfi_claim *claim,
                    const struct hfi_amendment *amendment)
{
    uint32_t count = amendment->lease_ms ? hfi_seat_count(claim) : 1;
    hf_status status = HF_OK;
    for (uint32_t index = 0; index < count && status == HF_OK; index++) {
        struct hfi_claim seat = hfi_claim_seat(claim, index);
        status = amend_seat(client, &seat, amendment);
    }
    return status;
}

hf_status hfi_complete_label(const hf_client *client, const char **label)
{
    if (*label)
        return **label ? hfi_check_name("label", *label) : HF_OK;
    *label = client->program;
    return HF_OK;
}

/* Amends a claim that is held, unlocking the mutex meanwhile. The caller has a reference. */
static hf_status amend_held(hf_hold hold, struct hfi_own_claim *claim,
                            const struct hfi_amendment *amendment)
{
    hf_client *client = claim->client;
    pthread_mutex_unlock(&client->mutex);
    hf_status status = hfi_client_finish(client, hfi_amend(client, &claim->stored, amendment));
    if (status == HF_LOST)
        hf_renew(hold); /* which tells a broken hold from one that has gone */
    pthread_mutex_lock(&client->mutex);
    if (!claim->hold)
        return hfi_fail(HF_NOT_OWNER, "not locked: the hold was unlocked meanwhile");
    if (status == HF_LOST)
        hfi_lose(claim, HF_LOSS_GONE);
    return hfi_claim_status(claim) == HF_OK ? status : HF_LOST;
}

hf_status hf_set_label(hf_hold hold, const char *label)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    struct hfi_own_claim *claim = found->claim;
    status = hfi_complete_label(claim->client, &label);
    if (status == HF_OK)
        status = hfi_claim_status(claim);
    if (status == HF_OK) {
        hfi_cohort_end(claim); /* or the next thread's hold would have this label too */
        claim->refs++;
        status = amend_held(hold, claim, &(struct hfi_amendment){.label = label});
        hfi_claim_unref(claim);
    }
    pthread_mutex_unlock(&hold.private_client->mutex);
    return status;
}

static hf_status check_downgrade(struct hfi_hold *hold, uint32_t limit)
{
    const struct hfi_claim *stored = &hold->claim->stored;
    if (stored->delivery)
        return hfi_fail(HF_UNSUPPORTED, "the hold of a task cannot be downgraded");
    hf_status status = hfi_unlock_check(hold, NULL);
    if (status == HF_OK)
        status = hfi_claim_status(hold->claim);
    if (status != HF_OK)
        return status;
    if (stored->mode == HF_SHARED && stored->limit != limit)
        return hfi_fail(HF_INVALID, "'%s' is already shared, with a limit of %u, not %u",
                        stored->name, stored->limit, limit);
    if (hold->depth > 1 && !hfi_claim_is_shared(hold->claim))
        return hfi_fail(HF_INVALID,
                        "cannot downgrade '%s' while it is re-entered, since an outer level may "
                        "count on it being exclusive",
                        stored->name);
    return HF_OK;
}

/* The hold counts as shared from before the request leaves, and is exclusive again only if the
 * store can never do it. A request that had no answer may yet arrive, and so may a proxy's copy of
 * one that was refused for its limit, when the claims that had another limit have gone. */
static hf_status downgrade(hf_hold hold, struct hfi_own_claim *claim, uint32_t limit)
{
    hfi_cohort_disband(claim);
    claim->downgrades++;
    struct hfi_amendment amendment = {
        .share = true, .limit = limit, .renewed_ms = claim->lease.length_ms};
    hf_status status = amend_held(hold, claim, &amendment);
    if (status == HF_UNSUPPORTED)
        claim->downgrades--;
    else
        claim->downgraded_limit = limit;
    return status == HF_UNAVAILABLE ? HF_IN_DOUBT : status;
}

hf_status hf_downgrade(hf_hold hold, uint32_t limit)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    struct hfi_own_claim *claim = found->claim;
    status = check_downgrade(found, limit);
    if (status == HF_OK && claim->stored.mode == HF_EXCLUSIVE) {
        claim->refs++;
        status = downgrade(hold, claim, limit);
        hfi_claim_unref(claim);
    }
    pthread_mutex_unlock(&hold.private_client->mutex);
    return status;
}
