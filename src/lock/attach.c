/* Making a handle's hold one of this client's own. */
#include "base/process.h"
#include "lock/acquire.h"
#include "lock/handle.h"
#include "lock/hold.h"
#include "lock/lock.h"
#include "lock/waiter.h"
#include "lock/watchdog.h"

/* A detached lock's lease is long, and a third of it is too long to miss a release or a break. */
enum { LONGEST_PAUSE_MS = 2000 };

static hf_status begin(struct hfi_lock_call *call, hf_client *client,
                       const struct hfi_handle *handle, const hf_lock_options *given)
{
    if (handle->claim.delivery)
        return hfi_fail(HF_INVALID, "this is the handle of a task, not of a lock");
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    hf_status status = hfi_client_check_detachable(client);
    if (status == HF_OK)
        status = hfi_copy_lock_options(&options, given);
    options.size = sizeof options;
    if (!options.lease_ms)
        options.lease_ms = handle->lease_ms;
    return status == HF_OK ? hfi_lock_call_init(call, client, HF_TRY, &options) : status;
}

/* Grants the waiter a claim that it never sent. Needs the mutex. */
static hf_status adopt(struct hfi_waiter *waiter, struct hfi_thread *thread,
                       const struct hfi_handle *handle, const struct hfi_lease *lease)
{
    if (!hfi_waiter_attach(waiter, handle->claim.name, thread))
        return HF_NO_MEMORY;
    if (hfi_hold_of_owner(waiter)) {
        hfi_result_say(waiter->result, "this owner holds '%s' already", handle->claim.name);
        return HF_INVALID;
    }
    hf_status status = hfi_acquire_prepare(waiter);
    if (status != HF_OK)
        return status;
    if (!hfi_claim_new(waiter))
        return HF_NO_MEMORY;

    struct hfi_own_claim *claim = waiter->claim;
    waiter->claim = NULL;
    claim->waiter = NULL;
    claim->stored.token = handle->claim.token;
    claim->lease = *lease;
    hfi_claim_enter(claim, HFI_CLAIM_MAYBE_STORED);
    hfi_claim_enter(claim, HFI_CLAIM_HELD);
    if (!hfi_hold_new(claim, waiter, handle->token, hfi_now())) {
        hfi_claim_enter(claim, HFI_CLAIM_GONE);
        return HF_NO_MEMORY;
    }
    hfi_watchdog_plan(claim);
    return HF_OK;
}

static hf_status hold_here(const struct hfi_lock_call *call, const struct hfi_handle *handle,
                           const struct hfi_lease *lease, hf_hold *hold)
{
    struct hfi_thread *thread = NULL;
    if (call->options.owner == HF_OWNER_THREAD && !(thread = hfi_thread_self()))
        return hfi_no_memory();
    struct hfi_sleeper sleeper = {0};
    struct hfi_waiter waiter = hfi_lock_call_waiter(call);
    waiter.result = &sleeper.result;

    pthread_mutex_lock(&call->client->mutex);
    hf_status status = adopt(&waiter, thread, handle, lease);
    hfi_waiter_finish(&waiter, status, hfi_now());
    pthread_mutex_unlock(&call->client->mutex);
    *hold = sleeper.result.hold;
    return hfi_result_return(&sleeper.result);
}

hf_status hf_attach(hf_client *client, const char *handle, const hf_lock_options *options,
                    hf_hold *hold)
{
    if (!hold)
        return hfi_fail(HF_INVALID, "hf_attach: the place for the hold is NULL");
    *hold = (hf_hold){0};
    struct hfi_handle parsed;
    struct hfi_lock_call call;
    hf_claim_info stored;
    hf_status status = hfi_handle_begin(&parsed, client, handle);
    if (status == HF_OK)
        status = begin(&call, client, &parsed, options);
    if (status == HF_OK) /* it may have been downgraded since the handle was written */
        status = hfi_handle_check(client, &parsed, &stored);
    if (status != HF_OK)
        return status;
    bool shared = stored.mode == HF_SHARED;
    call.options.mode = shared ? HF_SHARED : parsed.claim.mode;
    call.options.limit = shared ? stored.limit : parsed.claim.limit;
    call.options.permits = parsed.claim.permits;
    call.claim_id = parsed.claim.id;

    hfi_time sent = hfi_now();
    int64_t lease_ms = call.options.lease_ms;
    status = hfi_handle_renew(client, &parsed, &lease_ms);
    if (status != HF_OK)
        return status;
    int64_t max_hold_ms = call.options.max_hold_ms;
    struct hfi_lease lease;
    hfi_lease_start(&lease, lease_ms, max_hold_ms ? hfi_after(sent, max_hold_ms) : HFI_NEVER, sent,
                    lease_ms);
    hfi_lease_renew_every(&lease, LONGEST_PAUSE_MS, sent);
    hfi_lease_keep(&lease, call.options.keep_ms, sent);
    return hold_here(&call, &parsed, &lease, hold);
}
