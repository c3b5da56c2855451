#include "lock/cohort.h"

#include <string.h>

#include "lock/loss.h"

/* Other hosts wait for one cohort at most, and these bound it. */
enum { COHORT_MAX = 64, COHORT_MS = 10 };

/* A thread is not handed a lock that is about to run out. */
enum { LEAST_LEFT_MS = 200 };

void hfi_cohort_wait(struct hfi_waiter *waiter)
{
    struct hfi_entry *entry = waiter->entry;
    if (!entry->front && !entry->queue)
        return;
    waiter->waited = true;
    DL_APPEND(entry->queue, waiter);
    while (!waiter->result.private_serial) {
        bool leads = entry->queue == waiter && !entry->front;
        if (leads || hfi_cancelled(waiter->options.cancel) || hfi_hold_of_owner(waiter) ||
            hfi_now() >= waiter->deadline) {
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the waiter is in the list */
            DL_DELETE(entry->queue, waiter);
            return;
        }
        hfi_park(&waiter->parker, &waiter->client->mutex, waiter->deadline);
    }
}

bool hfi_cohort_proves_busy(struct hfi_entry *entry)
{
    struct hfi_hold *front = entry->front;
    hfi_time now = hfi_now();
    return front && (front->serial ? hfi_still_held(front, now) : now < front->busy_until);
}

static bool belongs(const struct hfi_hold *hold, const struct hfi_waiter *waiter)
{
    return !waiter->alone && waiter->options.lease_ms == hold->cohort_lease_ms &&
           strcmp(waiter->options.label, hold->label) == 0;
}

uint32_t hfi_cohort_lead(struct hfi_hold *hold, const struct hfi_waiter *leader)
{
    struct hfi_entry *entry = hold->entry;
    if (hold->claim.mode != HF_EXCLUSIVE || entry->front)
        return 1;
    entry->front = hold;
    if (leader->alone)
        return 1;

    hold->cohort_lease_ms = leader->options.lease_ms;
    uint32_t tokens = 1;
    for (struct hfi_waiter *next = entry->queue; next && tokens < COHORT_MAX && belongs(hold, next);
         next = next->next)
        tokens++;
    return tokens;
}

void hfi_cohort_begin(struct hfi_hold *hold, uint32_t tokens)
{
    hold->tokens_end = hold->claim.token + tokens;
    hold->cohort_ends = hfi_after(hfi_now(), COHORT_MS);
}

void hfi_cohort_end(struct hfi_hold *hold)
{
    hold->tokens_end = hold->token + 1;
}

bool hfi_cohort_pass(struct hfi_hold *hold)
{
    struct hfi_entry *entry = hold->entry;
    struct hfi_waiter *next = entry->queue;
    if (!next || entry->front != hold || hold->token + 1 >= hold->tokens_end ||
        !belongs(hold, next) || hfi_hold_of_owner(next))
        return false;
    hfi_time now = hfi_now();
    if (now >= hold->cohort_ends || hfi_after(now, LEAST_LEFT_MS) >= hold->lease.deadline ||
        hfi_hold_own(hold, next, hold->token + 1) != HF_OK)
        return false;
    DL_DELETE(entry->queue, next);
    hfi_unpark(&next->parker);
    return true;
}

void hfi_cohort_step_aside(struct hfi_hold *hold)
{
    if (hold->entry->front != hold)
        return;
    hold->entry->front = NULL;
    hfi_cohort_advance(hold->entry);
}

void hfi_cohort_advance(struct hfi_entry *entry)
{
    if (!entry->front && entry->queue)
        hfi_unpark(&entry->queue->parker);
}
