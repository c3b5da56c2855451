#include "lock/unlock.h"

#include "base/process.h"
#include "lock/batch.h"
#include "lock/cohort.h"
#include "lock/hold.h"
#include "lock/inquiry.h"
#include "lock/loss.h"
#include "lock/notifier.h"
#include "lock/release.h"

/* Sends a release that has begun, and delivers the result by `ms` from now. A lone blocking caller
 * sends the request itself, unlocking the mutex meanwhile. */
static void release_within(struct hfi_own_claim *claim, int64_t ms, struct hfi_result *result)
{
    hf_client *client = claim->client;
    hfi_time deadline = hfi_after(hfi_now(), hfi_min(ms, client->store->timeout_ms));
    struct hfi_lane *lane = result->is_notice ? NULL : hfi_lane_of(client, claim->entry);
    if (!lane || (hfi_lane_is_crowded(lane) && hfi_schedule_try_start(&client->scheduler))) {
        hfi_release_queue(claim, result, deadline);
    } else {
        claim->unlock = result;
        hfi_send_alone(lane, claim, (struct hfi_call){.deadline = deadline});
    }
}

/* Unlocks the mutex, and returns the result once there is one. */
static hf_status await(struct hfi_sleeper *sleeper, hf_client *client)
{
    while (!hfi_sleeper_wait(sleeper, client, HFI_NEVER))
        continue;
    return hfi_result_return(&sleeper->result);
}

hf_status hfi_withdraw(struct hfi_own_claim *claim)
{
    hf_client *client = claim->client;
    struct hfi_sleeper sleeper = {0};
    pthread_mutex_lock(&client->mutex);
    if (hfi_release_begin(claim))
        release_within(claim, HFI_GRACE_MS, &sleeper.result);
    else
        hfi_result_deliver(client, &sleeper.result, HF_OK);
    return await(&sleeper, client);
}

hf_status hfi_unlock_check(struct hfi_hold *hold, const struct hfi_ending *ending)
{
    const struct hfi_thread *thread = hfi_hold_thread(hold);
    if (!thread || thread == hfi_thread_self() || hfi_notifier_is_calling(hold) ||
        (hfi_thread_exited(thread) && !hfi_still_held(hold->claim, hfi_now())))
        return hfi_delivery_check_ending(hold, ending);
    return hfi_fail(HF_NOT_OWNER, "the lock '%s' is owned by thread %ld", hold->claim->stored.name,
                    hfi_thread_id(thread));
}

/* Ends a hold that has no level left. Returns its claim with a reference, or NULL if the claim has
 * gone to the next waiter of its cohort. */
static struct hfi_own_claim *end_hold(struct hfi_hold *hold, hfi_time now)
{
    struct hfi_own_claim *claim = hold->claim;
    hfi_hold_end(hold, now);
    hfi_notifier_await(hold);
    bool passed = hfi_cohort_pass(claim);
    claim->refs += !passed;
    hfi_hold_unref(hold);
    return passed ? NULL : claim;
}

/* Leaves one level, and delivers the result. A release gets `ms`, or less if the hold is lost. */
static void leave(struct hfi_hold *hold, const struct hfi_ending *ending, int64_t ms,
                  struct hfi_result *result)
{
    const struct hfi_notice *notice = result->is_notice ? (struct hfi_notice *)result : NULL;
    struct hfi_own_claim *claim = hold->claim;
    hf_client *client = claim->client;
    hfi_time now = hfi_now();
    hf_status status = hfi_still_held(claim, now) ? HF_OK : hfi_say_lost(claim, result);
    if (status == HF_OK && ending)
        hfi_delivery_set_ending(claim->stored.delivery, ending);
    if (!hfi_hold_leave(hold, notice ? notice->events : NULL, notice ? notice->tag : NULL) ||
        !end_hold(hold, now)) {
        hfi_result_deliver(client, result, status);
        return;
    }
    result->explain_by = hfi_after(now, hfi_min(ms, HFI_INQUIRY_MS));
    /* A lease runs out when the store is failing, and then usually with many others. Waiting for
     * each of their releases would hold the caller up for nothing. */
    if (claim->lost)
        ms = claim->cause == HF_LOSS_EXPIRED ? 0 : hfi_min(ms, HFI_GRACE_MS);
    if (ms <= 0) {
        hfi_release_later(claim);
        hfi_result_say(result, "the release goes on in the background");
        hfi_result_deliver(client, result,
                           claim->lost ? hfi_say_lost(claim, result) : HF_UNAVAILABLE);
    } else if (hfi_release_begin(claim)) {
        release_within(claim, ms, result);
    } else if (claim->lost) {
        hfi_deliver_loss(claim, result);
    } else {
        hfi_result_deliver(client, result, HF_OK);
    }
    hfi_claim_unref(claim);
}

void hfi_unlock_start(struct hfi_hold *hold, const struct hfi_ending *ending,
                      struct hfi_notice *notice)
{
    if (notice) {
        leave(hold, ending, HF_FOREVER, &notice->result);
        return;
    }
    struct hfi_own_claim *claim = --hold->depth == 0 ? end_hold(hold, hfi_now()) : NULL;
    if (claim) {
        hfi_release_later(claim);
        hfi_claim_unref(claim);
    }
}

/* How long a series of unlocks may wait for the store. */
struct patience {
    int64_t ms;               /* for each release */
    const hf_client *failing; /* a client whose store has failed, and is not waited for again */
};

static hf_status unlock(hf_hold hold, const struct hfi_ending *ending, struct patience *patience)
{
    hf_client *client = hold.private_client;
    int64_t ms = hfi_min(patience->ms, hfi_notifier_slack_ms());
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    status = hfi_unlock_check(found, ending);
    if (status != HF_OK) {
        pthread_mutex_unlock(&client->mutex);
        return status;
    }
    struct hfi_sleeper sleeper = {0};
    leave(found, ending, patience->failing == client ? 0 : ms, &sleeper.result);
    status = await(&sleeper, client);
    if (sleeper.result.store_failed)
        patience->failing = client;
    return status;
}

hf_status hfi_unlock(hf_hold hold, const struct hfi_ending *ending)
{
    return unlock(hold, ending, &(struct patience){.ms = HF_FOREVER});
}

hf_status hf_unlock(hf_hold hold)
{
    return hfi_unlock(hold, NULL);
}

void hfi_give_back(const hf_hold *holds, size_t count, const hf_client *failing)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    struct patience patience = {HFI_GRACE_MS, failing};
    for (size_t i = 0; i < count; i++)
        unlock(holds[i], NULL, &patience);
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
        hf_status status = unlock(holds[i], NULL, &patience);
        if (status != HF_OK && worst != HF_LOST && (worst == HF_OK || status == HF_LOST)) {
            worst = status;
            hfi_save_error(message);
        }
    }
    return worst == HF_OK ? HF_OK : hfi_fail(worst, "%s", message);
}
