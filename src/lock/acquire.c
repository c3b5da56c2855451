#include "lock/acquire.h"

#include "lock/cohort.h"
#include "lock/follower.h"
#include "lock/hold.h"
#include "lock/keyed.h"
#include "lock/lane.h"
#include "lock/outage.h"
#include "lock/release.h"
#include "lock/waiter.h"
#include "lock/watchdog.h"
#include "store/login.h"

/* Up to this many queued claims are each resent by themselves; more are polled together. */
enum { FEW_CLAIMS = 4 };

/* A shorter wait may end before the resend that makes up for a missed wake-up. */
enum { HURRIED_MS = 1500 };

struct hfi_wait_facts hfi_acquire_facts(const struct hfi_waiter *waiter, hfi_time now)
{
    const hf_client *client = waiter->client;
    const struct hfi_store *store = client->store;
    return (struct hfi_wait_facts){
        .now = now,
        .timeout_ms = store->timeout_ms,
        .lease_ms = waiter->options.lease_ms,
        .max_hold_ms = waiter->options.max_hold_ms,
        .reached = hfi_expects_store(client),
        .rotating = hfi_login_is_rotating(store),
        .cancelled = hfi_waiter_is_cancelled(waiter),
        .crowd = store->ops->keep_waiting && !waiter->entry->is_task_queue &&
                 waiter->options.permits <= 1 && client->queued_claims > FEW_CLAIMS,
        .salt = client->salt + (waiter->serial.key << 8)};
}

static void fail(struct hfi_waiter *waiter, hf_status status, hfi_time now)
{
    if (waiter->claim) {
        struct hfi_own_claim *claim = hfi_claim_detach(waiter);
        hfi_tell_same_owner(waiter, status == HF_BUSY, now);
        /* A blocked thread sees its claim off the store before it returns, unless the store has
         * just failed or is still busy with that claim. */
        if (waiter->result->is_notice || status == HF_UNAVAILABLE || claim->in_flight ||
            claim->state == HFI_CLAIM_UNSENT)
            hfi_withdraw_later(claim, status);
        else
            ((struct hfi_sleeper *)waiter->result)->leftover = claim;
    }
    hfi_waiter_finish(waiter, status, now);
}

static void fail_in_store(struct hfi_waiter *waiter, const char *why, hfi_time now)
{
    hfi_result_say(waiter->result, "%s: %s", waiter->client->url->shown, why);
    fail(waiter, HF_UNAVAILABLE, now);
}

/* A new claim cannot have lost its place, so one that it cannot join has its id. The store does not
 * tell a revoked one from a waiter with another number of seats. */
static void fail_as_id_is_taken(struct hfi_waiter *waiter, hfi_time now)
{
    const char *name = waiter->entry->name;
    if (waiter->options.permits > 1)
        hfi_result_say(waiter->result,
                       "this id waits for '%s' with another number of permits, or else its hold "
                       "was broken and needs a release",
                       name);
    else
        hfi_result_say(waiter->result,
                       "this id's hold of '%s' was broken; release it before taking it again",
                       name);
    fail(waiter, HF_LOST, now);
}

static void time_out(struct hfi_waiter *waiter, hfi_time now)
{
    const char *failure = hfi_lane_of(waiter->client, waiter->entry)->failure;
    if (!failure) {
        fail_in_store(waiter, "timed out", now);
        return;
    }
    hfi_result_say(waiter->result, "%s", failure);
    fail(waiter, HF_UNAVAILABLE, now);
}

static void run_out_of_memory(struct hfi_waiter *waiter, hfi_time now)
{
    hfi_result_set_message(waiter->result, NULL);
    fail(waiter, HF_NO_MEMORY, now);
}

static void grant(struct hfi_waiter *waiter, const struct hfi_lease *lease, hfi_time now)
{
    struct hfi_own_claim *claim = waiter->claim;
    claim->lease = *lease;
    hfi_lease_keep(&claim->lease, waiter->options.keep_ms, now);
    hfi_claim_enter(claim, HFI_CLAIM_HELD);
    if (!hfi_hold_new(claim, waiter, claim->stored.token, now)) {
        run_out_of_memory(waiter, now);
        return;
    }
    hfi_tell_overdue(waiter, true, now);
    hfi_claim_detach(waiter);
    hfi_cohort_begin(claim, waiter->wait.answer.tokens, now);
    hfi_watchdog_plan(claim);
    hfi_waiter_finish(waiter, HF_OK, now);
}

static void drop_claim(struct hfi_waiter *waiter, hfi_time now)
{
    hfi_release_later(hfi_claim_detach(waiter));
    hfi_waiter_sort_in_owner(waiter);
    hfi_tell_same_owner(waiter, false, now);
    hfi_wait_withdrawn(&waiter->wait);
    hfi_waiter_move(waiter, NULL);
    waiter->releases_before = waiter->client->releases_begun;
}

/* The last moment at which a waiter that has no claim may still make one. */
static hfi_time last_chance(const struct hfi_waiter *waiter, hfi_time now)
{
    struct hfi_wait_facts facts = hfi_acquire_facts(waiter, now);
    return hfi_wait_limit(&waiter->wait, waiter->wait.deadline, &facts);
}

/* Waits for another claim of this client's: see entry->blocked. */
static void block(struct hfi_waiter *waiter, hfi_time now)
{
    hfi_time deadline = waiter->wait.deadline;
    hfi_time limit = last_chance(waiter, now);
    if (now >= limit) {
        time_out(waiter, now);
        return;
    }
    hfi_waiter_move(waiter, &waiter->entry->blocked);
    hfi_queue_advance(waiter->entry);
    hfi_waiter_step_at(waiter, now < deadline ? hfi_min(deadline, limit) : limit);
}

/* Waits for a release at the head of the entry's queue, so that no later waiter gets ahead. */
static void keep_turn(struct hfi_waiter *waiter)
{
    hfi_waiter_move(waiter, NULL);
    waiter->list = &waiter->entry->queue;
    DL_PREPEND(*waiter->list, waiter);
    hfi_waiter_step_at(waiter, waiter->wait.deadline);
}

static bool make_claim(struct hfi_waiter *waiter, hfi_time now)
{
    if (!hfi_claim_new(waiter)) {
        run_out_of_memory(waiter, now);
        return false;
    }
    hfi_waiter_sort_in_owner(waiter);
    /* A wait may outlast its deadline by HFI_GRACE_MS in all, including the time spent blocked. */
    struct hfi_wait *wait = &waiter->wait;
    bool was_blocked = waiter->list == &waiter->entry->blocked && !hfi_wait_is_try(wait);
    hfi_waiter_move(waiter, &waiter->entry->claiming);
    hfi_wait_claimed(wait, hfi_cohort_lead(waiter),
                     was_blocked ? hfi_min(now, wait->deadline) : now);
    return true;
}

/* The step of a waiter that has no claim. True if it has made one. */
static bool step_locally(struct hfi_waiter *waiter, hfi_time now)
{
    struct hfi_entry *entry = waiter->entry;
    hfi_time deadline = waiter->wait.deadline;
    if (hfi_waiter_is_cancelled(waiter)) {
        fail(waiter, HF_CANCELLED, now);
        return false;
    }
    if (hfi_hold_of_owner(waiter)) {
        hfi_waiter_finish(waiter, hfi_hold_reenter(waiter, now), now);
        return false;
    }
    if (waiter->list == &entry->queue && now < deadline &&
        (entry->leader || entry->queue != waiter)) {
        hfi_waiter_step_at(waiter, deadline);
        return false;
    }

    const struct hfi_waiter *claimant = hfi_claimant_for_owner(waiter);
    bool claimant_queued = claimant && now < claimant->wait.busy_until;
    waiter->waited |= claimant_queued && !hfi_wait_is_try(&waiter->wait);
    /* A waiter that is out of time, with no proof that the lock is busy, goes on to send one try.
     * Only the store's answer can tell a busy lock from a dead store. */
    if (waiter->found_busy || (now >= deadline && !waiter->claim_id &&
                               (claimant_queued || hfi_cohort_proves_busy(entry, now)))) {
        fail(waiter, HF_BUSY, now);
        return false;
    }
    /* With time to spare, a claim that overtakes a release only queues until that arrives. */
    bool hurried = deadline <= hfi_after(now, HURRIED_MS);
    if (!claimant && !hfi_awaits_leader(waiter, now) && !(hurried && hfi_release_precedes(waiter)))
        return make_claim(waiter, now);
    if (!claimant && hfi_waiter_takes_turns(waiter) && now < deadline && !entry->leader)
        keep_turn(waiter);
    else
        block(waiter, now);
    return false;
}

static void send(struct hfi_waiter *waiter, const struct hfi_wait_action *action)
{
    hfi_waiter_step_at(waiter, action->until);
    if (waiter->delegated)
        hfi_lane_push(waiter->claim, action->poll_will_do                       ? HFI_POLLS
                                     : waiter->claim->state == HFI_CLAIM_UNSENT ? HFI_NEW_CLAIMS
                                                                                : HFI_RESENDS);
}

/* The step of a waiter that has a claim. True if it has dropped that, and goes on without. */
static bool step_with_claim(struct hfi_waiter *waiter, hfi_time now)
{
    /* An owner has one hold of a name, and another waiter with its key has got that. */
    if (hfi_hold_of_owner(waiter)) {
        drop_claim(waiter, now);
        return true;
    }
    struct hfi_wait_facts facts = hfi_acquire_facts(waiter, now);
    struct hfi_wait_action action = hfi_wait_step(&waiter->wait, &facts);
    switch (action.verb) {
    case HFI_DO_SEND:
        send(waiter, &action);
        break;
    case HFI_DO_SLEEP:
        if (waiter->wait.state == HFI_WAIT_BACKING_OFF && waiter->result->message)
            hfi_outage_warn(waiter->client, waiter->wait.failing_since, waiter->result->message);
        hfi_waiter_step_at(waiter, action.until);
        break;
    case HFI_DO_GRANT:
        grant(waiter, &action.lease, now);
        break;
    case HFI_DO_REPLACE:
        if (waiter->claim_id && waiter->claim->stored.token == 0) {
            fail_as_id_is_taken(waiter, now);
            break;
        }
        drop_claim(waiter, now);
        if (now < last_chance(waiter, now))
            return true;
        fail_in_store(waiter, "the store keeps dropping the claim", now);
        break;
    case HFI_DO_FAIL:
        if (action.status == HF_UNAVAILABLE && waiter->wait.grant_was_late)
            fail_in_store(waiter, "the grant took longer to arrive than its lease", now);
        else
            fail(waiter, action.status, now);
        break;
    case HFI_DO_TIME_OUT:
        time_out(waiter, now);
        break;
    }
    return false;
}

void hfi_acquire_step(struct hfi_waiter *waiter, hfi_time now)
{
    while (waiter->claim ? step_with_claim(waiter, now) : step_locally(waiter, now))
        continue;
}

static void on_timer(struct hfi_timer *timer, hfi_time now)
{
    hfi_acquire_step(HFI_CONTAINER(timer, struct hfi_waiter, timer), now);
}

hf_status hfi_acquire_prepare(struct hfi_waiter *waiter)
{
    hf_status status = hfi_watchdog_prepare(waiter->client, waiter->entry->is_task_queue);
    if (status == HF_OK && waiter->options.on_lost)
        status = hfi_schedule_start(&waiter->client->notifier);
    /* Without it no release is sent in the background. One may be waiting, if an earlier start
     * failed; and a claim that never expires would block the lock for good. */
    if (status == HF_OK &&
        (waiter->entry->leaving || waiter->client->store->ops->claims_never_expire))
        status = hfi_schedule_start(&waiter->client->scheduler);
    if (status != HF_OK)
        hfi_result_say(waiter->result, "%s", hf_last_error());
    return status;
}

uint64_t hfi_acquire_start(struct hfi_waiter *waiter, const char *name, struct hfi_thread *thread)
{
    hfi_time now = hfi_now();
    bool attached = hfi_waiter_attach(waiter, name, thread);
    if (attached && hfi_hold_of_owner(waiter)) {
        hfi_waiter_finish(waiter, hfi_hold_reenter(waiter, now), now);
        return 0;
    }
    hf_status status = attached ? hfi_acquire_prepare(waiter) : HF_NO_MEMORY;
    if (status != HF_OK) {
        hfi_waiter_finish(waiter, status, now);
        return 0;
    }

    struct hfi_entry *entry = waiter->entry;
    waiter->timer.fire = on_timer;
    waiter->releases_before = waiter->client->releases_begun;
    if (hfi_waiter_takes_turns(waiter) && !hfi_wait_is_try(&waiter->wait) &&
        (entry->leader || entry->queue)) {
        waiter->waited = true;
        hfi_waiter_move(waiter, &entry->queue);
    }
    uint64_t serial = hfi_next_serial();
    hfi_table_add(&waiter->client->waiters, &waiter->serial, serial);
    hfi_acquire_step(waiter, now);
    return serial;
}

static void note_reply(struct hfi_own_claim *claim, const struct hfi_step *reply)
{
    hf_status status = reply->status;
    /* A refused claim is not on the store, unless an earlier attempt put it there, or the store
     * makes claims in several requests, as those do whose claims never expire. */
    bool refused = (status == HF_DENIED || status == HF_INVALID || status == HF_UNSUPPORTED) &&
                   !reply->resent && !claim->client->store->ops->claims_never_expire;
    if (status == HF_OK || status == HF_BUSY)
        claim->stored.token = reply->answer.token;
    if (status == HF_BUSY)
        hfi_claim_enter(claim, reply->ask.queue ? HFI_CLAIM_QUEUED : HFI_CLAIM_UNSENT);
    else if (status == HF_OK || (!reply->answer.unsent && !refused))
        hfi_claim_enter(claim, HFI_CLAIM_MAYBE_STORED);
}

void hfi_acquire_replied(struct hfi_own_claim *claim, struct hfi_step *reply, bool was_poll,
                         hfi_time now)
{
    struct hfi_waiter *waiter = claim->waiter;
    if (!was_poll)
        note_reply(claim, reply);
    if (!waiter) {
        hfi_withdraw_later(claim, reply->status);
        return;
    }
    hfi_result_set_message(waiter->result, reply->message);
    reply->message = NULL;
    waiter->waited |= reply->status == HF_BUSY && reply->ask.queue;
    int64_t *retry_ms = &reply->answer.retry_ms;
    if (waiter->claim_id && (*retry_ms <= 0 || *retry_ms > HFI_KEYED_POLL_MS))
        *retry_ms = HFI_KEYED_POLL_MS;

    struct hfi_wait_facts facts = hfi_acquire_facts(waiter, now);
    hfi_wait_replied(&waiter->wait, reply, was_poll, &facts);
    hfi_tell_same_owner(waiter, false, now);
    bool proves_busy = reply->status == HF_BUSY && !reply->look_again && !reply->answer.from_memory;
    hfi_tell_overdue(waiter, proves_busy, now);
    hfi_acquire_step(waiter, now);
}
