#include "lock/follower.h"

#include "lock/waiter.h"

/* With fewer claims than this on a name, an overdue waiter sends its own, which is quicker. */
enum { CROWD = 8 };

static bool wants_the_same(const struct hfi_waiter *a, const struct hfi_waiter *b)
{
    return a->options.mode == b->options.mode && a->options.limit == b->options.limit &&
           a->options.permits == b->options.permits;
}

static bool is_overdue(const struct hfi_waiter *waiter, hfi_time now)
{
    return !hfi_wait_is_try(&waiter->wait) && now >= waiter->wait.deadline;
}

const struct hfi_waiter *hfi_claimant_for_owner(const struct hfi_waiter *waiter)
{
    const struct hfi_waiter *other = waiter->owner ? waiter->owner->waiters : NULL;
    for (; other && other->claim; other = other->owner_next)
        if (wants_the_same(other, waiter))
            return other;
    return NULL;
}

void hfi_tell_same_owner(const struct hfi_waiter *waiter, bool busy, hfi_time now)
{
    struct hfi_waiter *other = waiter->owner ? waiter->owner->waiters : NULL;
    for (; other; other = other->owner_next) {
        if (other == waiter || other->claim || !wants_the_same(other, waiter))
            continue;
        other->found_busy |=
            busy && (is_overdue(other, now) || other->wait.deadline <= waiter->wait.ready_at);
        if (other->list == &other->entry->blocked)
            hfi_waiter_nudge(other);
    }
}

bool hfi_awaits_leader(const struct hfi_waiter *waiter, hfi_time now)
{
    const struct hfi_own_claim *leader = waiter->entry->leader;
    if (!leader || !hfi_waiter_takes_turns(waiter) || !is_overdue(waiter, now) ||
        (leader->waiter && leader->waiter->wait.state == HFI_WAIT_BACKING_OFF))
        return false;
    size_t claims = 0;
    for (const struct hfi_waiter *it = waiter->entry->claiming; it && claims < CROWD; it = it->next)
        claims++;
    return claims == CROWD;
}

void hfi_tell_overdue(const struct hfi_waiter *waiter, bool busy, hfi_time now)
{
    if (waiter->claim != waiter->entry->leader)
        return;
    for (struct hfi_waiter *other = waiter->entry->blocked; other; other = other->next) {
        if (other->options.mode != HF_EXCLUSIVE || !is_overdue(other, now))
            continue;
        /* A grant to its own owner lets it re-enter. */
        other->found_busy |= busy && !hfi_hold_of_owner(other);
        hfi_waiter_nudge(other);
    }
}
