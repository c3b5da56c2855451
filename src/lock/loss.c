#include "lock/loss.h"

#include <stdlib.h>

#include "base/process.h"
#include "lock/lane.h"
#include "lock/monitor.h"
#include "lock/waiter.h"

#define LOST_MESSAGE "lost %s '%s': %s%s%s"

static const char *const reasons[HF_LOSS_CAUSES] = {
    [HF_LOSS_EXPIRED] = "its lease ran out before the store confirmed a renewal",
    [HF_LOSS_GONE] = "the store no longer has it",
    [HF_LOSS_BROKEN] = "it was broken on the store",
    [HF_LOSS_MAX_HOLD] = "it reached its longest hold",
    [HF_LOSS_THREAD_EXITED] = "the thread that owned it exited"};

static const char *reason(const struct hfi_own_claim *claim)
{
    if (claim->broken_by && claim->lost_at_release)
        return reasons[HF_LOSS_BROKEN];
    /* A release, unlike a renewal, does not tell these two apart. */
    if (claim->lost_at_release && !claim->stored.delivery)
        return "the store no longer had it, or it was broken";
    return reasons[claim->cause];
}

/* Why a lease ran out, if a renewal has failed since it began; otherwise "". */
static const char *renewal_failure(const struct hfi_own_claim *claim)
{
    const struct hfi_lane *lane = hfi_lane_of(claim->client, claim->entry);
    bool since = hfi_after(lane->renewal_failed, claim->lease.length_ms) > claim->lease.expiry;
    return claim->cause == HF_LOSS_EXPIRED && lane->renewal_failure && since ? lane->renewal_failure
                                                                             : "";
}

/* What follows the reason in a message: some joining words, and then the rest. */
struct detail {
    const char *joint, *text;
};

static struct detail detail_of(const struct hfi_own_claim *claim)
{
    if (claim->broken_by) {
        bool said_broken = reason(claim) == reasons[HF_LOSS_BROKEN];
        return (struct detail){said_broken ? " by " : ": it was broken by ", claim->broken_by};
    }
    const char *failure = renewal_failure(claim);
    return (struct detail){*failure ? ": " : "", failure};
}

/* Without memory, the loss merely goes unexplained. */
static void ask_who_broke(struct hfi_own_claim *claim)
{
    hf_client *client = claim->client;
    if (claim->stored.delivery || !client->store->ops->record_get || client->workers.stopping)
        return;
    claim->inquiry = calloc(1, sizeof *claim->inquiry);
    if (!claim->inquiry)
        return;
    claim->inquiry->claim = claim;
    claim->refs++;
    DL_APPEND(client->inquiries.waiting, claim->inquiry);
    if (!client->inquiries.running)
        hfi_call_worker(client);
}

static void tell_holder(struct hfi_hold *hold)
{
    if (hold->lost_fd >= 0)
        hfi_timerfd_set(hold->lost_fd, 0);
    if (hold->on_lost)
        hfi_schedule_set(&hold->claim->client->notifier, &hold->on_lost_due, 0);
    for (struct hfi_notice *notice = hold->notices; notice; notice = notice->next_of_hold) {
        if (notice->read) {
            notice->kind = HF_EVENT_LOST;
            hfi_notice_post(notice);
        }
    }
}

void hfi_lose(struct hfi_own_claim *claim, hf_loss_cause cause)
{
    if (claim->lost)
        return;
    hf_client *client = claim->client;
    claim->lost = true;
    claim->cause = cause;
    claim->lost_at_release = cause == HF_LOSS_GONE && claim->state == HFI_CLAIM_RELEASING;
    if (claim->state == HFI_CLAIM_HELD)
        hfi_claim_enter(claim, HFI_CLAIM_LOST);
    if (claim->hold)
        tell_holder(claim->hold);
    hfi_queue_unblock(claim);
    client->info.losses++;
    client->info.losses_by_cause[cause]++;
    hfi_report(claim, HF_ACTIVITY_LOSS, hfi_now() - claim->granted_at);
    hfi_log(client->store, HF_LOG_WARNING, "lost '%s': %s", claim->stored.name, reason(claim));
    if (cause == HF_LOSS_BROKEN || cause == HF_LOSS_GONE)
        ask_who_broke(claim);
}

bool hfi_still_held(struct hfi_own_claim *claim, hfi_time now)
{
    if (!claim->lost && now >= claim->lease.deadline)
        hfi_lose(claim, claim->lease.expiry == claim->lease.cap           ? HF_LOSS_MAX_HOLD
                        : hfi_thread_exited(hfi_hold_thread(claim->hold)) ? HF_LOSS_THREAD_EXITED
                                                                          : HF_LOSS_EXPIRED);
    return !claim->lost;
}

hf_status hfi_claim_status(struct hfi_own_claim *claim)
{
    if (hfi_still_held(claim, hfi_now()))
        return HF_OK;
    struct detail detail = detail_of(claim);
    return hfi_fail(HF_LOST, LOST_MESSAGE, hfi_noun(&claim->stored), claim->stored.name,
                    reason(claim), detail.joint, detail.text);
}

hf_status hfi_say_lost(const struct hfi_own_claim *claim, struct hfi_result *result)
{
    struct detail detail = detail_of(claim);
    hfi_result_say(result, LOST_MESSAGE, hfi_noun(&claim->stored), claim->stored.name,
                   reason(claim), detail.joint, detail.text);
    return HF_LOST;
}
