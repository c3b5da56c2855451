/* Locks that outlive the process which took them. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lock/break_note.h"
#include "lock/handle.h"
#include "lock/hold.h"
#include "lock/keyed.h"
#include "lock/lock.h"
#include "lock/loss.h"
#include "lock/notifier.h"
#include "lock/unlock.h"
#include "lock/waiter.h"
#include "lock/watchdog.h"

/* Drops a hold from the client and leaves its claim on the store. `handle` may be NULL. */
static hf_status forget(hf_hold hold, char *handle)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    struct hfi_own_claim *claim = found->claim;
    if (handle)
        hfi_handle_write(handle, found);
    hfi_hold_leave(found, NULL, NULL);
    hfi_hold_end(found, hfi_now());
    hfi_queue_unblock(claim);
    hfi_claim_enter(claim, HFI_CLAIM_GONE);
    hfi_notifier_await(found);
    hfi_hold_unref(found);
    pthread_mutex_unlock(&hold.private_client->mutex);
    return HF_OK;
}

static hf_status begin_detaching(hf_hold hold)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    const struct hfi_claim *claim = &found->claim->stored;
    status = claim->delivery ? hfi_fail(HF_INVALID, "a task cannot be detached")
                             : hfi_unlock_check(found, NULL);
    if (status == HF_OK)
        status = hfi_client_check_detachable(hold.private_client);
    if (status == HF_OK && found->depth > 1)
        status =
            hfi_fail(HF_INVALID, "'%s' was re-entered; unlock the inner levels first", claim->name);
    found->claim->detached |= status == HF_OK;
    pthread_mutex_unlock(&hold.private_client->mutex);
    return status;
}

hf_status hf_detach(hf_hold hold, char handle[HF_HANDLE_SIZE])
{
    if (!handle)
        return hfi_fail(HF_INVALID, "hf_detach: the place for the handle is NULL");
    *handle = '\0';
    hf_status status = begin_detaching(hold);
    if (status != HF_OK)
        return status;
    hf_status renewed = hf_renew(hold);
    status = forget(hold, handle);
    return status == HF_OK ? renewed : status;
}

/* A hold that was granted after a wait may have only its waiting lease. Renewing it is the last
 * request of that wait, and ends as the others do. */
static hf_status renew_in_time(hf_hold hold, const struct hfi_lock_call *wait)
{
    struct hfi_call call = {.deadline = hfi_max(wait->deadline, hfi_after(hfi_now(), HFI_GRACE_MS)),
                            .cancel = wait->options.cancel,
                            .shutdown = wait->client->shutdown};
    return hfi_renew_now(hold, call);
}

/* The store takes any claim with a known id for a resend, whatever it asks for. */
static hf_status check_same_terms(const struct hfi_lock_call *call, const char *name, hf_hold hold)
{
    struct hfi_claim claim = {.name = name, .token = hf_token(hold)};
    memcpy(claim.id, call->claim_id, sizeof claim.id);
    hf_claim_info stored;
    hf_status status = hfi_look_up(call->client, &claim, &stored);
    if (status == HF_NOT_FOUND || (status == HF_OK && stored.revoked))
        return hfi_fail(HF_LOST, "'%s' was released or broken as soon as it was granted", name);
    if (status == HF_OK && stored.permits != call->options.permits)
        return hfi_fail(HF_INVALID, "this id holds '%s' already, with permits: %" PRIu32 ", not %d",
                        name, stored.permits, (int)call->options.permits);
    if (status != HF_OK ||
        (stored.mode == call->options.mode && stored.limit == call->options.limit))
        return status;
    if (stored.limit)
        return hfi_fail(HF_INVALID, "this id holds '%s' already, with a limit of %" PRIu32, name,
                        stored.limit);
    return hfi_fail(HF_INVALID, "this id holds '%s' already, %s", name,
                    stored.mode == HF_SHARED ? "shared without a limit" : "exclusively");
}

/* `claim_id` is that of a keyed claim, or NULL. */
static hf_status lock_detached(hf_client *client, const char *name, const char *claim_id,
                               int64_t wait_ms, const hf_lock_options *options, char *handle,
                               int64_t *token)
{
    struct hfi_lock_call call;
    hf_status status = hfi_lock_call_init(&call, client, wait_ms, options);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = hfi_client_check_detachable(client);
    if (status == HF_OK && (call.options.on_lost || call.options.max_hold_ms))
        status = hfi_fail(HF_INVALID, "a detached lock can have neither on_lost nor max_hold_ms");
    if (status == HF_OK && call.options.keep_ms)
        status = hfi_fail(HF_INVALID, "a detached lock is kept for its lease, not for keep_ms");
    if (status != HF_OK)
        return status;

    call.options.owner = HF_OWNER_UNIQUE;
    call.alone = true;
    call.detached = true;
    call.claim_id = claim_id;
    hf_hold hold = {0};
    status = hfi_lock(&call, name, &hold);
    if (status != HF_OK)
        return status;
    status = hfi_check_whole_lease(client, call.options.lease_ms, hf_lease_ms(hold));
    if (status == HF_OK && call.waited)
        status = renew_in_time(hold, &call);
    if (status == HF_OK && claim_id)
        status = check_same_terms(&call, name, hold);
    if (status == HF_OK && token)
        *token = hf_token(hold);
    /* Another call with the same id may be relying on a keyed hold, so that stays in any case. */
    if (status == HF_OK || claim_id)
        forget(hold, status == HF_OK ? handle : NULL);
    else
        hfi_give_back(&hold, 1, status == HF_UNAVAILABLE ? client : NULL);
    return status;
}

hf_status hf_lock_detached(hf_client *client, const char *name, int64_t wait_ms,
                           const hf_lock_options *options, char handle[HF_HANDLE_SIZE],
                           int64_t *token)
{
    if (!handle)
        return hfi_fail(HF_INVALID, "hf_lock_detached: the place for the handle is NULL");
    *handle = '\0';
    return lock_detached(client, name, NULL, wait_ms, options, handle, token);
}

hf_status hf_lock_by_id(hf_client *client, const char *name, const char *id, int64_t wait_ms,
                        const hf_lock_options *options, char handle[HF_HANDLE_SIZE], int64_t *token)
{
    if (!handle)
        return hfi_fail(HF_INVALID, "hf_lock_by_id: the place for the handle is NULL");
    *handle = '\0';
    char claim_id[HFI_CLAIM_ID_LENGTH + 1];
    hf_status status = hfi_keyed_id(claim_id, id);
    return status == HF_OK ? lock_detached(client, name, claim_id, wait_ms, options, handle, token)
                           : status;
}

hf_status hf_release_by_id(hf_client *client, const char *name, const char *id, int64_t *token)
{
    struct hfi_claim claim = {.name = name};
    hf_claim_info hold = {0};
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = hfi_keyed_id(claim.id, id);
    if (status == HF_OK)
        status = hfi_client_check_detachable(client);
    if (status == HF_OK)
        status = hfi_look_up(client, &claim, &hold);
    if (token)
        *token = hold.token;
    if (status == HF_NOT_FOUND)
        return hfi_fail(status, "the id '%s' does not hold '%s'", id, name);
    if (status != HF_OK)
        return status;

    struct hfi_call call = hfi_store_call(client->store);
    claim.token = hold.token;
    claim.permits = hold.permits;
    status = HFI_ASK_WITH(client, &call, hfi_keyed_release, &claim);
    /* The hold was there when this call began, whichever request has removed it since. */
    status = hfi_client_finish(client, status == HF_LOST ? HF_OK : status);
    if (status != HF_OK || !hold.revoked)
        return status;
    char by[HFI_BROKEN_BY_SIZE] = "";
    const char *joint = hfi_who_broke(client, &claim, claim.token, by) ? " by " : "";
    return hfi_fail(HF_LOST, "the hold of '%s' by the id '%s' had been broken%s%s", name, id, joint,
                    by);
}
