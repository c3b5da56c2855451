#include "lock/cohort.h"

#include <string.h>

#include "lock/hold.h"
#include "lock/loss.h"
#include "lock/waiter.h"

/* Other hosts wait for one cohort at most, and these bound it. */
enum { COHORT_MAX = 64, COHORT_MS = 10 };

/* A waiter is not handed a lock that is about to run out. */
enum { LEAST_LEFT_MS = 200 };

bool hfi_cohort_proves_busy(struct hfi_entry *entry, hfi_time now)
{
    struct hfi_own_claim *leader = entry->leader;
    if (leader && leader->hold)
        return hfi_still_held(leader, now);
    return leader && leader->waiter && now < leader->waiter->wait.busy_until;
}

static bool belongs(const struct hfi_own_claim *claim, const struct hfi_waiter *waiter)
{
    return !waiter->alone && waiter->options.lease_ms == claim->cohort_lease_ms &&
           strcmp(waiter->options.label, claim->stored.label) == 0;
}

uint32_t hfi_cohort_lead(const struct hfi_waiter *waiter)
{
    struct hfi_entry *entry = waiter->entry;
    struct hfi_own_claim *claim = waiter->claim;
    if (!hfi_waiter_takes_turns(waiter) || entry->leader)
        return 1;
    entry->leader = claim;
    if (waiter->alone)
        return 1;

    claim->cohort_lease_ms = (int32_t)waiter->options.lease_ms;
    uint32_t tokens = 1;
    for (struct hfi_waiter *next = entry->queue;
         next && tokens < COHORT_MAX && belongs(claim, next); next = next->next)
        tokens++;
    return tokens;
}

void hfi_cohort_begin(struct hfi_own_claim *claim, uint32_t tokens, hfi_time now)
{
    claim->tokens_left = tokens > 0 ? tokens - 1 : 0;
    claim->cohort_ends = hfi_after(now, COHORT_MS);
}

void hfi_cohort_end(struct hfi_own_claim *claim)
{
    claim->tokens_left = 0;
}

void hfi_cohort_disband(struct hfi_own_claim *claim)
{
    hfi_cohort_end(claim);
    if (claim->entry->leader == claim)
        claim->entry->disbanded = claim;
    hfi_queue_unblock(claim);
}

bool hfi_cohort_pass(struct hfi_own_claim *claim)
{
    struct hfi_entry *entry = claim->entry;
    struct hfi_waiter *next = entry->queue;
    if (!next || entry->leader != claim || claim->tokens_left == 0 || !belongs(claim, next) ||
        hfi_hold_of_owner(next) || hfi_waiter_is_cancelled(next) ||
        claim->lease.renew_at == HFI_NEVER)
        return false;
    hfi_time now = hfi_now();
    if (now >= claim->cohort_ends || hfi_after(now, LEAST_LEFT_MS) >= claim->lease.deadline ||
        !hfi_hold_new(claim, next, claim->token + 1, now))
        return false;
    claim->tokens_left--;
    hfi_waiter_finish(next, HF_OK, now);
    return true;
}
