#include "lock/client.h"

#include <string.h>

#include "base/process.h"
#include "lock/permits.h"

const char *hf_version(void)
{
    return HF_VERSION;
}

hf_status hfi_client_check_process(const hf_client *client)
{
    if (!client)
        return hfi_fail(HF_INVALID, "the client is NULL");
    if (client->forks != hfi_forks())
        return hfi_fail(HF_INVALID, "this client belongs to the parent process; "
                                    "open a new one after fork()");
    return HF_OK;
}

hf_status hfi_client_check(const hf_client *client)
{
    hf_status status = hfi_client_check_process(client);
    if (status == HF_OK && hfi_cancelled(client->shutdown) && !hfi_ignores_shutdown())
        return hfi_fail(HF_CANCELLED, "the client has been shut down");
    return status;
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

bool hfi_client_may_resend(const hf_client *client, hf_status status, const struct hfi_call *call)
{
    return status == HF_UNAVAILABLE && client->store->reached && hfi_now() < call->deadline;
}

hf_status hfi_client_renew(hf_client *client, struct hfi_renewal *renewals, size_t count,
                           const struct hfi_call *call)
{
    if (renewals->claim->delivery)
        return HFI_ASK_STORE(client, call, tasks->renew, renewals, count);
    return HFI_ASK_WITH(client, call, hfi_permits_renew, renewals, count);
}

hf_status hfi_client_check_tasks(const hf_client *client)
{
    if (!client->store->ops->tasks)
        return hfi_fail(HF_UNSUPPORTED, "%s: task queues need Redis, PostgreSQL, MySQL or SQLite",
                        client->url->shown);
    return HF_OK;
}

hf_status hfi_client_check_detachable(const hf_client *client)
{
    if (client->store->ops->claims_end_with_process)
        return hfi_fail(HF_UNSUPPORTED,
                        "%s: a lock on this store ends with the session of the process that took "
                        "it, so it cannot be left to another",
                        client->url->shown);
    return HF_OK;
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
    status = HFI_ASK_STORE(client, &call, ping);
    return hfi_client_finish(client, status);
}
