#include "lock/lock.h"

#include "base/process.h"
#include "base/text.h"
#include "lock/acquire.h"
#include "lock/batch.h"
#include "lock/permits.h"
#include "lock/unlock.h"

static hf_status check_keep(const hf_lock_options *options, const hf_client *client)
{
    if (options->max_hold_ms)
        return hfi_fail(HF_INVALID, "a lock cannot have both keep_ms and max_hold_ms");
    hf_status status = hfi_lease_check_length("time to keep the lock", options->keep_ms);
    return status == HF_OK ? hfi_client_check_detachable(client) : status;
}

static hf_status complete_options(hf_lock_options *options, const hf_client *client)
{
    if (options->mode != HF_EXCLUSIVE && options->mode != HF_SHARED)
        return hfi_fail(HF_INVALID, "the mode is neither HF_EXCLUSIVE nor HF_SHARED");
    if (options->limit && options->mode != HF_SHARED)
        return hfi_fail(HF_INVALID, "a limit needs the mode HF_SHARED");
    if (options->max_hold_ms && options->max_hold_ms < HF_LEASE_MIN_MS)
        return hfi_fail(HF_INVALID, "the longest hold must be at least 500ms");
    if (options->label && *options->label && hfi_check_name("label", options->label) != HF_OK)
        return HF_INVALID;
    if (!options->label)
        options->label = client->program;
    if (!options->lease_ms)
        options->lease_ms = client->store->lease_ms;
    hf_status status = hfi_lease_check_length("lease", options->lease_ms);
    if (options->max_hold_ms)
        options->lease_ms = hfi_min(options->lease_ms, options->max_hold_ms);
    return status;
}

hf_status hfi_lock_call_init(struct hfi_lock_call *call, hf_client *client, int64_t wait_ms,
                             const hf_lock_options *options)
{
    *call = (struct hfi_lock_call){.client = client, .options = HF_LOCK_OPTIONS_INIT};
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_copy_lock_options(&call->options, options);
    if (status == HF_OK)
        status = complete_options(&call->options, client);
    if (status == HF_OK)
        status = hfi_permits_complete(&call->options, client->store);
    if (status == HF_OK && call->options.keep_ms)
        status = check_keep(&call->options, client);
    if (status != HF_OK)
        return status;
    call->alone = call->options.max_hold_ms || call->options.keep_ms;
    call->started = hfi_now();
    call->deadline = hfi_after(call->started, wait_ms);
    return HF_OK;
}

struct hfi_waiter hfi_lock_call_waiter(const struct hfi_lock_call *call)
{
    return (struct hfi_waiter){.client = call->client,
                               .options = call->options,
                               .task = call->task,
                               .claim_id = call->claim_id,
                               .wait = {.started = call->started, .deadline = call->deadline},
                               .alone = call->alone,
                               .detached = call->detached};
}

/* Leaves the rest of the wait to the client's own threads. False if they cannot be started. */
static bool delegate(struct hfi_waiter *waiter)
{
    if (!hfi_schedule_try_start(&waiter->client->scheduler))
        return false;
    waiter->delegated = true;
    hfi_acquire_step(waiter, hfi_now());
    return true;
}

static void send_or_delegate(struct hfi_waiter *waiter)
{
    hf_client *client = waiter->client;
    struct hfi_lane *lane = hfi_lane_of(client, waiter->entry);
    /* A take that a cancel cut off could reach the store after its own withdrawal, and cost a task
     * a lease and an attempt. A worker hears the request out. */
    bool must_be_heard = waiter->entry->is_task_queue && waiter->options.cancel;
    if ((must_be_heard || hfi_lane_is_crowded(lane)) && delegate(waiter))
        return;
    struct hfi_wait_facts facts = hfi_acquire_facts(waiter, hfi_now());
    struct hfi_call call = hfi_store_call(client->store);
    call.deadline =
        hfi_min(call.deadline, hfi_wait_limit(&waiter->wait, waiter->wait.ready_at, &facts));
    call.cancel = waiter->options.cancel;
    hfi_send_alone(lane, waiter->claim, call);
}

/* A lone caller drives its own waiter and calls the store itself, which saves two trips between
 * threads for each request. In a crowd it joins the batches. Returns with the mutex unlocked. */
static void drive(struct hfi_waiter *waiter, struct hfi_sleeper *sleeper)
{
    for (;;) {
        bool own = !sleeper->done && !waiter->delegated;
        if (own && waiter->wait.state == HFI_WAIT_READY) {
            send_or_delegate(waiter);
            continue;
        }
        if (own && waiter->wait.state == HFI_WAIT_QUEUED && hfi_acquire_facts(waiter, 0).crowd &&
            delegate(waiter))
            continue;
        hfi_time until = own ? waiter->timer.node.key : HFI_NEVER;
        if (until > 0 && hfi_sleeper_wait(sleeper, waiter->client, until))
            return;
        hfi_acquire_step(waiter, hfi_now());
    }
}

hf_status hfi_lock(struct hfi_lock_call *call, const char *name, hf_hold *hold)
{
    struct hfi_thread *thread = NULL;
    if (call->options.owner == HF_OWNER_THREAD && !(thread = hfi_thread_self()))
        return hfi_no_memory();
    struct hfi_sleeper sleeper = {.parker = {.cancel = call->options.cancel}};
    struct hfi_waiter waiter = hfi_lock_call_waiter(call);
    waiter.result = &sleeper.result;

    pthread_mutex_lock(&call->client->mutex);
    hfi_acquire_start(&waiter, name, thread);
    drive(&waiter, &sleeper);

    call->waited = waiter.waited;
    call->store_failing = sleeper.leftover ? hfi_withdraw(sleeper.leftover) == HF_UNAVAILABLE
                                           : sleeper.result.status == HF_UNAVAILABLE;
    call->delivered = sleeper.task;
    *hold = sleeper.result.hold;
    return hfi_result_return(&sleeper.result);
}

hf_status hf_lock(hf_client *client, const char *name, int64_t wait_ms,
                  const hf_lock_options *options, hf_hold *hold)
{
    if (!hold)
        return hfi_fail(HF_INVALID, "hf_lock: the place for the hold is NULL");
    *hold = (hf_hold){0};
    struct hfi_lock_call call;
    hf_status status = hfi_lock_call_init(&call, client, wait_ms, options);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    return status == HF_OK ? hfi_lock(&call, name, hold) : status;
}
