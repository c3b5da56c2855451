#include "lock/release.h"

#include "base/process.h"
#include "lock/cohort.h"
#include "lock/loss.h"
#include "lock/notifier.h"
#include "lock/watchdog.h"

hf_status hfi_release_claim(struct hfi_hold *hold, const struct hfi_call *call)
{
    hf_client *client = hold->client;
    hfi_time deadline = hold->lease.deadline;
    pthread_mutex_unlock(&client->mutex);
    hf_status status;
    bool resent = false;
    do
        status = client->store->ops->release(client->store, &hold->claim, call);
    while (hfi_client_resend(client, status, &resent, call));
    /* The claim cannot have expired yet, so it was the first request that removed it. */
    if (status == HF_LOST && resent && hfi_now() < deadline)
        status = HF_OK;
    status = hfi_client_finish(client, status);
    pthread_mutex_lock(&client->mutex);
    return status;
}

static struct hfi_call call_within(const hf_client *client, int64_t ms)
{
    ms = hfi_min(ms, client->store->timeout_ms);
    return (struct hfi_call){.deadline = hfi_after(hfi_now(), ms)};
}

/* Releases a claim that has no owner. The watchdog takes over after `ms`, which may be 0. */
static hf_status release_within(struct hfi_hold *hold, int64_t ms)
{
    if (!hold->on_store)
        return HF_OK;
    hold->on_store = false;
    struct hfi_call call = call_within(hold->client, ms);
    hf_status status = ms > 0 ? hfi_release_claim(hold, &call)
                              : hfi_fail(HF_UNAVAILABLE, "the release goes on in the background");
    if (status != HF_OK && status != HF_LOST)
        hfi_watchdog_adopt(hold);
    return status;
}

bool hfi_withdraw(struct hfi_hold *hold, hf_status why)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    /* A store that has just failed is not worth more of the caller's time. */
    bool failing = why == HF_UNAVAILABLE;
    if (!failing)
        failing = release_within(hold, HFI_MOMENT_MS) == HF_UNAVAILABLE;
    else if (hold->client->store->reached || hold->client->store->ops->claims_never_expire)
        release_within(hold, 0);
    hfi_cohort_step_aside(hold);
    hfi_hold_unref(hold);
    hfi_set_error("%s", message);
    return failing;
}

/* What a run of unlocks may wait for. */
struct patience {
    int64_t ms;               /* for each release */
    const hf_client *failing; /* one that has had its wait, so an outage costs one in all */
};

static hf_status unlock_last_level(struct hfi_hold *hold, struct patience *patience,
                                   int64_t slack_ms)
{
    hfi_hold_disown(hold);
    if (hfi_cohort_pass(hold))
        return HF_OK;

    hfi_watchdog_plan(hold);
    int64_t ms = hfi_min(hold->lost ? HFI_MOMENT_MS : patience->ms, slack_ms);
    /* A hold that ran out is one of many, and the thread that unlocks it has the rest to see to. */
    if (hold->unconfirmed || (patience->failing && patience->failing == hold->client))
        ms = 0;
    hf_status status = release_within(hold, ms);
    if (status == HF_UNAVAILABLE && ms > 0)
        patience->failing = hold->client;
    if (status == HF_LOST)
        hfi_lose(hold, "the store no longer had it, or it was broken");
    if (hold->lost)
        status = hfi_hold_status(hold);
    hfi_cohort_step_aside(hold);
    hfi_hold_unref(hold);
    return status;
}

static hf_status unlock(hf_hold hold, struct patience *patience)
{
    int64_t slack_ms = hfi_notifier_slack_ms();
    struct hfi_hold *found;
    hf_status status = hfi_hold_enter(hold, &found);
    if (status != HF_OK)
        return status;
    hf_client *client = found->client;
    if (found->thread && found->thread != hfi_thread_self() && !hfi_notifier_is_calling(found)) {
        status = hfi_fail(HF_NOT_OWNER, "the lock '%s' is owned by thread %ld", found->claim.name,
                          hfi_thread_id(found->thread));
    } else {
        status = hfi_hold_status(found);
        if (--found->depth == 0)
            status = unlock_last_level(found, patience, slack_ms);
    }
    pthread_mutex_unlock(&client->mutex);
    return status;
}

hf_status hf_unlock(hf_hold hold)
{
    return unlock(hold, &(struct patience){.ms = HF_FOREVER});
}

void hfi_give_back(const struct hfi_waiter *waiter, const hf_hold *holds, size_t count)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    struct patience patience = {HFI_MOMENT_MS, waiter->store_failing ? waiter->client : NULL};
    for (size_t i = 0; i < count; i++)
        unlock(holds[i], &patience);
    hfi_set_error("%s", message);
}

hf_status hf_unlock_all(const hf_hold *holds, size_t count)
{
    if (!holds && count > 0)
        return hfi_fail(HF_INVALID, "hf_unlock_all: the holds are NULL");
    hf_status worst = HF_OK;
    char message[HFI_MESSAGE_SIZE];
    struct patience patience = {.ms = HF_FOREVER};
    for (size_t i = 0; i < count; i++) {
        hf_status status = unlock(holds[i], &patience);
        if (status != HF_OK && worst != HF_LOST && (worst == HF_OK || status == HF_LOST)) {
            worst = status;
            hfi_save_error(message);
        }
    }
    return worst == HF_OK ? HF_OK : hfi_fail(worst, "%s", message);
}

/* After one failure the rest are left to expire, so an outage costs one timeout in all. */
void hfi_release_everything(hf_client *client)
{
    pthread_mutex_lock(&client->mutex);
    bool answering = client->store->reached;
    for (struct hfi_hold *hold; (hold = client->holds);) {
        hfi_hold_disown(hold);
        hfi_watchdog_plan(hold);
        if (answering)
            answering =
                release_within(hold, hold->lost ? HFI_MOMENT_MS : HF_FOREVER) != HF_UNAVAILABLE;
        hfi_cohort_step_aside(hold);
        hfi_hold_unref(hold);
    }
    for (struct hfi_hold *hold; (hold = hfi_watchdog_next_orphan(client));) {
        struct hfi_call call = call_within(client, HFI_MOMENT_MS);
        if (answering)
            answering = hfi_release_claim(hold, &call) != HF_UNAVAILABLE;
        hfi_hold_unref(hold);
    }
    pthread_mutex_unlock(&client->mutex);
}
