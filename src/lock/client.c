#include "lock/client.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

const char *hf_version(void)
{
    return HF_VERSION;
}

hf_status hfi_client_check(const hf_client *client)
{
    if (!client)
        return hfi_fail(HF_INVALID, "the client is NULL");
    if (client->forks != hfi_forks())
        return hfi_fail(HF_INVALID, "this client belongs to the parent process; "
                                    "open a new one after fork()");
    return HF_OK;
}

hf_status hfi_client_finish(hf_client *client, hf_status status)
{
    switch (status) {
    case HF_UNAVAILABLE:
    case HF_IN_DOUBT:
    case HF_DENIED:
    case HF_INVALID:
    case HF_UNSUPPORTED:
        return hfi_fail_in(status, client->url->shown);
    case HF_CANCELLED:
    case HF_NO_MEMORY:
    case HF_LOST: /* a store may know this of a claim that it never sent */
        return status;
    default:
        hfi_reached(client->store);
        return status;
    }
}

bool hfi_client_resend(hf_client *client, hf_status status, bool *resent,
                       const struct hfi_call *call)
{
    if (status != HF_UNAVAILABLE || *resent || !client->store->reached ||
        hfi_now() >= call->deadline)
        return false;
    *resent = true;
    return true;
}

hf_status hfi_copy_options(void *ours, const void *theirs, size_t first_size)
{
    if (!theirs)
        return HF_OK;
    size_t our_size = *(size_t *)ours;
    size_t size = *(const size_t *)theirs;
    if (size < first_size || size > 4096)
        return hfi_fail(HF_INVALID, "the options were not set up with their _INIT macro");
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return hfi_fail(HF_UNSUPPORTED, "an option needs a later library than " HF_VERSION);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return HF_OK;
}

hf_status hf_ping(hf_client *client)
{
    hf_status status = hfi_client_check(client);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    bool resent = false;
    do
        status = client->store->ops->ping(client->store, &call);
    while (hfi_client_resend(client, status, &resent, &call));
    return hfi_client_finish(client, status);
}

hf_status hf_info(hf_client *client, hf_client_info *info)
{
    hf_status status = hfi_client_check(client);
    if (status != HF_OK)
        return status;
    if (!info || info->size < HFI_SIZE_THROUGH(hf_client_info, round_trips))
        return hfi_fail(HF_INVALID, "the info was not set up with HF_CLIENT_INFO_INIT");

    pthread_mutex_lock(&client->mutex);
    hf_client_info ours = {.size = info->size,
                           .store = client->url->shown,
                           .lease_ms = client->store->lease_ms,
                           .is_default = client->origin.is_default,
                           .grants = client->grants,
                           .waits = client->waits,
                           .renewals = client->renewals,
                           .losses = client->losses,
                           .round_trips = client->store->round_trips,
                           .space = client->store->space,
                           .origin = *client->origin.text ? client->origin.text : NULL};
    pthread_mutex_unlock(&client->mutex);
    memcpy(info, &ours, info->size < sizeof ours ? info->size : sizeof ours);
    return HF_OK;
}
