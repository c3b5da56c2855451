#include "lock/release.h"

#include "lock/inquiry.h"
#include "lock/lane.h"
#include "lock/loss.h"
#include "lock/timers.h"
#include "lock/waiter.h"
#include "store/login.h"

enum { RETRY_PAUSE_MS = 100 };

struct hfi_own_claim *hfi_claim_detach(struct hfi_waiter *waiter)
{
    struct hfi_own_claim *claim = waiter->claim;
    waiter->claim = NULL;
    claim->waiter = NULL;
    hfi_lane_remove(claim);
    return claim;
}

static void start_leaving(struct hfi_own_claim *claim)
{
    if (claim->leaving_number)
        return;
    claim->leaving_number = ++claim->client->releases_begun;
    DL_APPEND2(claim->entry->leaving, claim, leaving_prev, leaving_next);
}

bool hfi_release_precedes(const struct hfi_waiter *waiter)
{
    const struct hfi_own_claim *oldest = waiter->entry->leaving;
    return oldest && oldest->leaving_number <= waiter->releases_before;
}

static void stop_leaving(struct hfi_own_claim *claim)
{
    struct hfi_entry *entry = claim->entry;
    if (!claim->leaving_number)
        return;
    bool oldest = entry->leaving == claim;
    DL_DELETE2(entry->leaving, claim, leaving_prev, leaving_next);
    claim->leaving_number = 0;
    for (struct hfi_waiter *waiter = entry->blocked; oldest && waiter; waiter = waiter->next)
        if (!hfi_release_precedes(waiter))
            hfi_waiter_nudge(waiter);
    hfi_queue_advance(entry);
}

static void forget(struct hfi_own_claim *claim)
{
    stop_leaving(claim);
    hfi_queue_unblock(claim);
    hfi_claim_enter(claim, HFI_CLAIM_GONE);
}

static void answer_caller(struct hfi_own_claim *claim, hf_status status)
{
    struct hfi_result *result = claim->unlock;
    claim->unlock = NULL;
    result->store_failed = status == HF_UNAVAILABLE;
    if (claim->lost)
        hfi_deliver_loss(claim, result);
    else
        hfi_result_deliver(claim->client, result, status);
}

/* The caller's time is up, or else the pause before a retry is over. */
static void on_timer(struct hfi_timer *timer, hfi_time now)
{
    (void)now;
    struct hfi_own_claim *claim = HFI_CONTAINER(timer, struct hfi_own_claim, timer);
    if (!claim->unlock) {
        hfi_lane_push(claim, HFI_RELEASES);
        return;
    }
    hfi_result_say(claim->unlock, "%s: timed out", claim->client->url->shown);
    answer_caller(claim, HF_UNAVAILABLE);
    start_leaving(claim);
    hfi_queue_unblock(claim);
}

void hfi_release_retry_now(struct hfi_timer *timer)
{
    struct hfi_own_claim *claim = HFI_CONTAINER(timer, struct hfi_own_claim, timer);
    if (timer->fire == on_timer && !claim->lane_queue)
        hfi_lane_push(claim, HFI_RELEASES);
}

bool hfi_release_begin(struct hfi_own_claim *claim)
{
    if (claim->state == HFI_CLAIM_RELEASING || claim->state == HFI_CLAIM_GONE)
        return false;
    if (claim->state == HFI_CLAIM_UNSENT) {
        forget(claim);
        return false;
    }
    hfi_claim_enter(claim, HFI_CLAIM_RELEASING);
    claim->timer.fire = on_timer;
    return true;
}

void hfi_release_queue(struct hfi_own_claim *claim, struct hfi_result *result, hfi_time deadline)
{
    claim->unlock = result;
    if (result->is_notice)
        start_leaving(claim);
    hfi_timer_set(claim->client, &claim->timer, deadline);
    hfi_lane_push(claim, HFI_RELEASES);
}

void hfi_release_later(struct hfi_own_claim *claim)
{
    hfi_queue_unblock(claim);
    if (claim->in_flight && claim->state != HFI_CLAIM_RELEASING) {
        start_leaving(claim);
    } else if (hfi_release_begin(claim)) {
        start_leaving(claim);
        hfi_lane_push(claim, HFI_RELEASES);
    }
}

void hfi_withdraw_later(struct hfi_own_claim *claim, hf_status why)
{
    const struct hfi_store *store = claim->client->store;
    /* A store that has never answered is probably not there. */
    if (why == HF_UNAVAILABLE && !claim->in_flight && !store->reached &&
        !store->ops->claims_never_expire)
        forget(claim);
    else
        hfi_release_later(claim);
}

static bool worth_retrying(struct hfi_own_claim *claim, hf_status status, hfi_time now)
{
    hf_client *client = claim->client;
    bool never_expires = client->store->ops->claims_never_expire;
    if (!claim->release_failed)
        claim->give_up_at = never_expires ? HFI_NEVER : hfi_after(now, claim->lease.length_ms);
    claim->release_failed = true;
    bool may_pass = status == HF_UNAVAILABLE || status == HF_NO_MEMORY || status == HF_CANCELLED;
    /* A claim that never expires would block the lock after access is restored. */
    bool awaits_access = never_expires || hfi_login_is_rotating(client->store);
    return (may_pass || (status == HF_DENIED && awaits_access)) && now < claim->give_up_at;
}

void hfi_release_replied(struct hfi_own_claim *claim, struct hfi_step *reply, bool may_retry,
                         hfi_time now)
{
    hf_status status = reply->status;
    if (claim->unlock) {
        if (status == HF_LOST && claim->granted_at)
            hfi_lose(claim, HF_LOSS_GONE);
        hfi_result_set_message(claim->unlock, reply->message);
        reply->message = NULL;
        answer_caller(claim, status);
    }
    if (status == HF_OK || status == HF_LOST || !may_retry || !worth_retrying(claim, status, now)) {
        forget(claim);
        return;
    }
    stop_leaving(claim);
    hfi_queue_unblock(claim);
    hfi_timer_set(claim->client, &claim->timer, hfi_after(now, RETRY_PAUSE_MS));
}
