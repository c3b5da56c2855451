/* What a handle lets any process do to its hold. */
#include "lock/handle.h"

#include <inttypes.h>

#include "lock/amend.h"
#include "lock/break_note.h"
#include "lock/hold.h"
#include "lock/keyed.h"
#include "lock/stored_hold.h"

hf_status hfi_handle_begin(struct hfi_handle *handle, const hf_client *client, const char *text)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_handle_parse(handle, text);
    if (status == HF_OK && handle->claim.permits > 1 && !client->store->ops->has_permits)
        return hfi_fail(HF_LOST, "this handle has permits, so it holds nothing on %s",
                        client->url->shown);
    return status == HF_OK && handle->claim.delivery ? hfi_client_check_tasks(client) : status;
}

static hf_status finish(hf_client *client, const struct hfi_handle *handle, hf_status status)
{
    status = hfi_client_finish(client, status);
    if (status != HF_LOST)
        return status;
    char by[HFI_BROKEN_BY_SIZE] = "";
    bool broken = hfi_who_broke(client, &handle->claim, handle->token, by);
    return hfi_fail(status, "this handle no longer holds '%s' on %s%s%s", handle->claim.name,
                    client->url->shown, broken ? ": it was broken by " : "", by);
}

hf_status hfi_check_whole_lease(const hf_client *client, int64_t asked_ms, int64_t granted_ms)
{
    if (granted_ms < asked_ms)
        return hfi_fail(HF_UNSUPPORTED, "%s: this hold's lease can be %" PRId64 "ms at most",
                        client->url->shown, granted_ms);
    return HF_OK;
}

hf_status hf_handle_of(hf_hold hold, char handle[HF_HANDLE_SIZE])
{
    if (!handle)
        return hfi_fail(HF_INVALID, "hf_handle_of: the place for the handle is NULL");
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    hfi_handle_write(handle, found);
    pthread_mutex_unlock(&hold.private_client->mutex);
    return HF_OK;
}

hf_status hfi_handle_renew(hf_client *client, const struct hfi_handle *handle, int64_t *lease_ms)
{
    struct hfi_renewal renewal = {.claim = &handle->claim, .lease_ms = *lease_ms};
    struct hfi_call call = hfi_store_call(client->store);
    hf_status status = hfi_client_renew(client, &renewal, 1, &call);
    if (status == HF_OK && renewal.result != HFI_RENEWAL_EXTENDED)
        status = renewal.result == HFI_RENEWAL_UNKNOWN ? HF_UNAVAILABLE : HF_LOST;
    *lease_ms = renewal.lease_ms;
    return finish(client, handle, status);
}

hf_status hfi_look_up(hf_client *client, const struct hfi_claim *claim, hf_claim_info *hold)
{
    struct hfi_call call = hfi_store_call(client->store);
    return hfi_client_finish(client, HFI_ASK_WITH(client, &call, hfi_stored_hold, claim, hold));
}

hf_status hfi_handle_check(hf_client *client, const struct hfi_handle *handle, hf_claim_info *hold)
{
    hf_status status = hfi_look_up(client, &handle->claim, hold);
    if (status == HF_NOT_FOUND ||
        (status == HF_OK && (hold->revoked || hold->permits < handle->claim.permits)))
        return finish(client, handle, HF_LOST);
    return status;
}

hf_status hf_handle_check(hf_client *client, const char *handle)
{
    struct hfi_handle parsed;
    hf_status status = hfi_handle_begin(&parsed, client, handle);
    if (status != HF_OK)
        return status;
    if (parsed.claim.delivery)
        return hfi_handle_renew(client, &parsed, &(int64_t){0});
    return hfi_handle_check(client, &parsed, &(hf_claim_info){0});
}

hf_status hf_handle_renew(hf_client *client, const char *handle, int64_t lease_ms)
{
    struct hfi_handle parsed;
    hf_status status = hfi_handle_begin(&parsed, client, handle);
    if (status == HF_OK)
        status = hfi_client_check_detachable(client);
    if (status != HF_OK)
        return status;
    int64_t asked_ms = lease_ms ? lease_ms : parsed.lease_ms;
    int64_t granted_ms = asked_ms;
    status = hfi_lease_check_length("lease", asked_ms);
    if (status == HF_OK)
        status = hfi_handle_renew(client, &parsed, &granted_ms);
    return status == HF_OK ? hfi_check_whole_lease(client, asked_ms, granted_ms) : status;
}

hf_status hf_handle_set_lease(hf_client *client, const char *handle, int64_t lease_ms)
{
    struct hfi_handle parsed;
    hf_status status = hfi_handle_begin(&parsed, client, handle);
    if (status == HF_OK)
        status = hfi_client_check_detachable(client);
    if (status == HF_OK)
        status = hfi_lease_check_length("lease", lease_ms);
    if (status != HF_OK)
        return status;
    status = hfi_amend(client, &parsed.claim, &(struct hfi_amendment){.lease_ms = lease_ms});
    return finish(client, &parsed, status);
}

hf_status hf_handle_set_label(hf_client *client, const char *handle, const char *label)
{
    struct hfi_handle parsed;
    hf_status status = hfi_handle_begin(&parsed, client, handle);
    if (status == HF_OK)
        status = hfi_complete_label(client, &label);
    if (status != HF_OK)
        return status;
    status = hfi_amend(client, &parsed.claim, &(struct hfi_amendment){.label = label});
    return finish(client, &parsed, status);
}

hf_status hf_handle_release(hf_client *client, const char *handle)
{
    struct hfi_handle parsed;
    hf_status status = hfi_handle_begin(&parsed, client, handle);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    if (parsed.claim.delivery)
        status = HFI_ASK_STORE(client, &call, tasks->release, &parsed.claim);
    else if (hfi_claim_is_keyed(&parsed.claim))
        status = HFI_ASK_WITH(client, &call, hfi_keyed_release, &parsed.claim);
    else
        status = HFI_ASK_STORE(client, &call, release, &parsed.claim);
    return finish(client, &parsed, status);
}
