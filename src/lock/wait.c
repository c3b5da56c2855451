#include "lock/wait.h"

#include "base/check.h"

/* A waiter's resend is both its renewal and the net under a missed wake-up. */
enum { RESEND_MS = 1000, LONGEST_PAUSE_MS = 250 };

/* In a crowd, resends fall on multiples of this, or of a half or a quarter of it and so on. */
enum { CROWD_TICK_MS = 250 };

/* A hold granted by message has only what is left of its waiting lease. One that lasts this long is
 * renewed to its full length; a shorter one saves the request. */
enum { FIRST_RENEWAL_MS = 100 };

enum { LEAST_PATIENCE_MS = 250 };

static void enter(struct hfi_wait *wait, enum hfi_wait_state state)
{
    static const unsigned may_follow[] = {
        [HFI_WAIT_LOCAL] = HFI_BIT(HFI_WAIT_READY),
        [HFI_WAIT_READY] = HFI_BIT(HFI_WAIT_IN_FLIGHT),
        [HFI_WAIT_IN_FLIGHT] = HFI_BIT(HFI_WAIT_QUEUED) | HFI_BIT(HFI_WAIT_BACKING_OFF),
        [HFI_WAIT_QUEUED] = HFI_BIT(HFI_WAIT_READY) | HFI_BIT(HFI_WAIT_BACKING_OFF),
        [HFI_WAIT_BACKING_OFF] = HFI_BIT(HFI_WAIT_READY),
        [HFI_WAIT_DONE] = 0};
    HFI_CHECK(state == HFI_WAIT_DONE || state == HFI_WAIT_LOCAL ||
              (may_follow[wait->state] & HFI_BIT(state)));
    wait->state = state;
}

static void become_ready(struct hfi_wait *wait, hfi_time now)
{
    enter(wait, HFI_WAIT_READY);
    wait->ready_at = now;
}

void hfi_wait_claimed(struct hfi_wait *wait, uint32_t tokens, hfi_time now)
{
    wait->queues = now < wait->deadline;
    wait->tokens = tokens;
    wait->status = HF_UNAVAILABLE;
    become_ready(wait, now);
}

struct hfi_ask hfi_wait_ask(const struct hfi_wait *wait, int64_t lease_ms)
{
    return (struct hfi_ask){wait->queues, wait->tokens, lease_ms,
                            .wait_lease_ms = hfi_min(lease_ms, HFI_WAIT_LEASE_MS),
                            .deadline = wait->deadline};
}

static int64_t resend_ms(const struct hfi_wait *wait, int64_t lease_ms)
{
    return hfi_min(RESEND_MS, hfi_wait_ask(wait, lease_ms).wait_lease_ms / 3);
}

void hfi_wait_withdrawn(struct hfi_wait *wait)
{
    *wait = (struct hfi_wait){HFI_WAIT_LOCAL, .started = wait->started, .deadline = wait->deadline};
}

void hfi_wait_sent(struct hfi_wait *wait, hfi_time now)
{
    enter(wait, HFI_WAIT_IN_FLIGHT);
    wait->next_at = now;
    wait->woken = HFI_NOT_WOKEN;
}

void hfi_wait_woken(struct hfi_wait *wait, enum hfi_wake how, int64_t token)
{
    if (how > wait->woken)
        wait->woken = how;
    if (token)
        wait->heard_token = token;
}

static hfi_time resend_time(const struct hfi_wait *wait, const struct hfi_wait_facts *facts)
{
    if (wait->answer.rest_ms > 0)
        return hfi_after(facts->now, wait->answer.rest_ms);
    int64_t ms = resend_ms(wait, facts->lease_ms);
    if (wait->answer.retry_ms > 0)
        ms = hfi_min(ms, wait->answer.retry_ms);
    hfi_time at = hfi_after(facts->now, ms);
    if (!facts->crowd)
        return at;
    hfi_time tick = CROWD_TICK_MS * HFI_MS;
    while (tick > ms * HFI_MS / 2)
        tick /= 2;
    return at - at % tick;
}

static void back_off(struct hfi_wait *wait, hf_status status, const struct hfi_wait_facts *facts)
{
    enter(wait, HFI_WAIT_BACKING_OFF);
    wait->status = status;
    wait->busy_until = 0;
    if (wait->failures == 0)
        wait->failing_since = wait->next_at;
    uint64_t half =
        (uint64_t)hfi_min(INT64_C(8) << hfi_min(wait->failures, 8), LONGEST_PAUSE_MS) / 2;
    uint64_t noise = (facts->salt + wait->failures) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    wait->failures = wait->failures % UINT16_MAX + 1; /* never back to 0 */
    wait->next_at = hfi_after(facts->now, (int64_t)(half + noise % half));
}

void hfi_wait_replied(struct hfi_wait *wait, const struct hfi_step *reply, bool was_poll,
                      const struct hfi_wait_facts *facts)
{
    wait->grant_was_late = false;
    if (reply->status != HF_OK && reply->status != HF_BUSY) {
        back_off(wait, reply->status, facts);
        /* However long the rest, there is time to try again. */
        hfi_time halfway = facts->now + (wait->deadline - facts->now) / 2;
        wait->next_at =
            hfi_max(wait->next_at, hfi_min(hfi_after(facts->now, reply->answer.rest_ms), halfway));
        return;
    }
    enter(wait, HFI_WAIT_QUEUED);
    if (was_poll && reply->look_again) {
        wait->woken = HFI_WOKEN;
        return;
    }
    if (was_poll) {
        wait->answer.since = reply->answer.since;
        wait->answer.lease_ms = reply->answer.lease_ms;
        wait->answer.retry_ms = reply->answer.retry_ms;
        wait->answer.rest_ms = reply->answer.rest_ms;
    } else {
        wait->answer = reply->answer;
    }
    wait->status = reply->status;
    wait->failures = 0;
    bool queued = reply->status == HF_BUSY && wait->queues;
    if (!reply->answer.from_memory)
        wait->busy_until = queued ? hfi_after(facts->now, RESEND_MS + HFI_GRACE_MS) : 0;
    if (queued)
        wait->next_at = resend_time(wait, facts);
}

hfi_time hfi_wait_limit(const struct hfi_wait *wait, hfi_time ready_at,
                        const struct hfi_wait_facts *facts)
{
    hfi_time one_timeout = hfi_after(wait->started, facts->timeout_ms);
    if (hfi_wait_is_try(wait))
        return one_timeout;
    /* Cutting a request off at a 1 ms deadline would report a healthy store as down. */
    hfi_time limit = hfi_max(wait->deadline, hfi_after(ready_at, HFI_GRACE_MS));
    return facts->reached ? limit : hfi_min(limit, one_timeout);
}

hfi_time hfi_wait_patience(const struct hfi_wait *wait, int64_t lease_ms)
{
    if (wait->status != HF_BUSY || wait->answer.rest_ms > 0) /* a rest ends with a new connection */
        return HFI_NEVER;
    /* The resend left within a third of the waiting lease, and gets at most another third. That
     * leaves the last third for a second attempt. */
    return hfi_after(wait->next_at, hfi_max(resend_ms(wait, lease_ms), LEAST_PATIENCE_MS));
}

/* Starts the lease from the latest answer. False if it has already run out. */
static bool start_lease(const struct hfi_wait *wait, hfi_time granted_at,
                        const struct hfi_wait_facts *facts, struct hfi_lease *lease)
{
    const struct hfi_answer *answer = &wait->answer;
    hfi_lease_start(lease, answer->cut_short ? answer->lease_ms : facts->lease_ms,
                    facts->max_hold_ms ? hfi_after(granted_at, facts->max_hold_ms) : HFI_NEVER,
                    answer->since, answer->lease_ms);
    return facts->now < lease->deadline;
}

/* A message counts only if it names the token of the latest answer: an older one may be about a
 * claim that has since expired and queued again. It proves the grant, but moves no deadline. */
static bool granted_by_message(const struct hfi_wait *wait, const struct hfi_wait_facts *facts,
                               struct hfi_lease *lease)
{
    const struct hfi_answer *answer = &wait->answer;
    /* The holder starts with what is left, which must be half a waiting lease even after a poll
     * that only read the lease. */
    int64_t whole_ms = hfi_max(answer->lease_ms, hfi_wait_ask(wait, facts->lease_ms).wait_lease_ms);
    if (answer->token == 0 || wait->heard_token != answer->token ||
        facts->now >= hfi_after(answer->since, answer->lease_ms - whole_ms / 2) ||
        !start_lease(wait, facts->now, facts, lease))
        return false;
    if (lease->renew_at != HFI_NEVER && answer->lease_ms < lease->length_ms)
        lease->renew_at = hfi_min(lease->renew_at, hfi_after(facts->now, FIRST_RENEWAL_MS));
    return true;
}

static struct hfi_wait_action end(struct hfi_wait *wait, struct hfi_wait_action action)
{
    enter(wait, HFI_WAIT_DONE);
    return action;
}

static struct hfi_wait_action fail(struct hfi_wait *wait, hf_status status)
{
    return end(wait, (struct hfi_wait_action){HFI_DO_FAIL, .status = status});
}

/* For a claim that is READY or IN_FLIGHT. Waiting here says nothing of the lock, so running out of
 * time is an outage, unless the store has lately said that the lock is busy. */
static struct hfi_wait_action await_reply(struct hfi_wait *wait, const struct hfi_wait_facts *facts)
{
    hfi_time limit = hfi_wait_limit(wait, wait->ready_at, facts);
    bool unsent = wait->state == HFI_WAIT_READY;
    if (unsent && facts->now >= wait->deadline && facts->now < wait->busy_until)
        return fail(wait, HF_BUSY);
    if (facts->now >= limit)
        return end(wait, (struct hfi_wait_action){HFI_DO_TIME_OUT, .status = HF_UNAVAILABLE});
    if (!unsent)
        return (struct hfi_wait_action){HFI_DO_SLEEP, .until = limit};
    bool queued = wait->status == HF_BUSY;
    return (struct hfi_wait_action){
        HFI_DO_SEND,
        .until = queued && facts->now < wait->deadline ? hfi_min(wait->deadline, limit) : limit,
        .poll_will_do = facts->crowd && queued && wait->woken != HFI_WOKEN};
}

struct hfi_wait_action hfi_wait_step(struct hfi_wait *wait, const struct hfi_wait_facts *facts)
{
    struct hfi_wait_action grant = {HFI_DO_GRANT, .status = HF_OK};
    bool replied = wait->state == HFI_WAIT_QUEUED || wait->state == HFI_WAIT_BACKING_OFF;
    if (replied && wait->status == HF_OK) {
        /* max_hold_ms counts from when the claim was sent, since answer.since may be far earlier.
         */
        if (start_lease(wait, wait->next_at, facts, &grant.lease))
            return end(wait, grant);
        back_off(wait, HF_UNAVAILABLE, facts);
        wait->grant_was_late = true;
    }
    if (replied && wait->status == HF_LOST)
        return (struct hfi_wait_action){HFI_DO_REPLACE, .status = HF_LOST};
    bool may_pass =
        wait->status == HF_BUSY || hfi_may_be_outage(wait->status, facts->reached, facts->rotating);
    if (replied && !(may_pass && wait->queues))
        return fail(wait, wait->status);

    if (wait->state != HFI_WAIT_IN_FLIGHT && granted_by_message(wait, facts, &grant.lease))
        return end(wait, grant);
    if (facts->cancelled)
        return fail(wait, HF_CANCELLED);
    if (replied) {
        if (facts->now >= wait->deadline)
            return fail(wait, wait->status);
        if (facts->now < wait->next_at && !(wait->woken && wait->state == HFI_WAIT_QUEUED))
            return (struct hfi_wait_action){HFI_DO_SLEEP,
                                            .until = hfi_min(wait->next_at, wait->deadline)};
        become_ready(wait, facts->now);
    }
    return await_reply(wait, facts);
}
