#include "lock/hold.h"

#include <stdlib.h>
#include <unistd.h>

#include "lock/delivery.h"
#include "lock/loss.h"
#include "lock/monitor.h"
#include "lock/waiter.h"

static void add_level(struct hfi_hold *hold, struct hfi_result *result)
{
    hold->depth++;
    result->hold = hfi_hold_value(hold);
    if (result->is_notice) {
        struct hfi_notice *notice = (struct hfi_notice *)result;
        notice->hold = hold;
        LL_PREPEND2(hold->notices, notice, next_of_hold);
    }
}

bool hfi_hold_new(struct hfi_own_claim *claim, struct hfi_waiter *waiter, int64_t token,
                  hfi_time now)
{
    hf_client *client = claim->client;
    struct hfi_hold *hold = malloc(sizeof *hold);
    if (!hold)
        return false;
    *hold = (struct hfi_hold){.claim = claim,
                              .owner = waiter->owner,
                              .token = token,
                              .lost_fd = -1,
                              .refs = 1,
                              .on_lost = waiter->options.on_lost,
                              .on_lost_arg = waiter->options.on_lost_arg};
    hfi_table_add(&client->holds, &hold->serial, hfi_next_serial());
    claim->refs++;
    claim->hold = hold;
    claim->token = token;
    claim->granted_at = now;
    add_level(hold, waiter->result);
    if (claim->stored.delivery && !waiter->result->is_notice)
        ((struct hfi_sleeper *)waiter->result)->task = hfi_delivery_hand_over(hold);
    if (hold->on_lost)
        hfi_schedule_set(&client->notifier, &hold->on_lost_due, claim->lease.deadline);
    if (hold->owner) {
        hold->owner->hold = hold;
        for (struct hfi_waiter *other = hold->owner->waiters; other; other = other->owner_next)
            if (other != waiter)
                hfi_waiter_nudge(other); /* it can re-enter */
    }
    client->info.grants++;
    hfi_report(claim, HF_ACTIVITY_GRANT, now - waiter->wait.started);
    return true;
}

hf_status hfi_hold_reenter(struct hfi_waiter *waiter, hfi_time now)
{
    struct hfi_hold *hold = waiter->owner->hold;
    struct hfi_own_claim *claim = hold->claim;
    if (!hfi_still_held(claim, now))
        return hfi_say_lost(claim, waiter->result);
    if (hfi_claim_is_shared(claim) && waiter->options.mode == HF_EXCLUSIVE) {
        hfi_result_say(waiter->result,
                       "cannot lock '%s' exclusively inside one's own shared hold; unlock first",
                       claim->stored.name);
        return HF_INVALID;
    }
    if (hfi_claim_is_shared(claim) && waiter->options.permits > claim->stored.permits) {
        hfi_result_say(waiter->result,
                       "cannot take %d permits of '%s' inside one's own hold of %u; unlock first",
                       (int)waiter->options.permits, claim->stored.name, claim->stored.permits);
        return HF_INVALID;
    }
    add_level(hold, waiter->result);
    return HF_OK;
}

/* The notice of the level that an unlock ends, or NULL if a blocking call took that level. */
static struct hfi_notice *notice_to_end(const struct hfi_hold *hold, const hf_events *events,
                                        const void *tag)
{
    struct hfi_notice *latest = NULL;
    struct hfi_notice *latest_here = NULL;
    uint64_t count = 0;
    for (struct hfi_notice *notice = hold->notices; notice; notice = notice->next_of_hold) {
        count++;
        if (!notice->read)
            continue;
        if (notice->events == events && notice->tag == tag)
            return notice;
        /* A level whose events were freed goes first, since no loop waits to hear of its loss. */
        latest = latest && notice->events->timerfd >= 0 ? latest : notice;
        latest_here = latest_here || notice->events != events ? latest_here : notice;
    }
    return latest_here ? latest_here : count == hold->depth ? latest : NULL;
}

bool hfi_hold_leave(struct hfi_hold *hold, const hf_events *events, const void *tag)
{
    struct hfi_notice *notice = notice_to_end(hold, events, tag);
    if (notice)
        hfi_notice_free(notice);
    return --hold->depth == 0;
}

void hfi_hold_end(struct hfi_hold *hold, hfi_time now)
{
    struct hfi_own_claim *claim = hold->claim;
    hf_client *client = claim->client;
    hfi_table_remove(&client->holds, &hold->serial);
    claim->hold = NULL;
    if (claim->entry->disbanded == claim)
        claim->entry->disbanded = NULL;
    if (hold->owner) {
        hold->owner->hold = NULL;
        hfi_owner_put(client, hold->owner);
        hold->owner = NULL;
    }
    for (struct hfi_notice *next, *notice = hold->notices; notice; notice = next) {
        next = notice->next_of_hold;
        if (notice->read) {
            hfi_notice_free(notice);
            continue;
        }
        hfi_notice_detach(notice);
        notice->result.status = HF_LOST;
        hfi_result_say(&notice->result, "%s '%s' was released before its grant was read",
                       hfi_noun(&claim->stored), claim->stored.name);
    }
    hold->on_lost = NULL;
    hfi_heap_remove(&hold->on_lost_due);
    hfi_histogram_add(&client->info.hold_time, now - claim->granted_at);
    hfi_report(claim, HF_ACTIVITY_RELEASE, now - claim->granted_at);
}

void hfi_hold_unref(struct hfi_hold *hold)
{
    if (--hold->refs > 0)
        return;
    if (hold->lost_fd >= 0)
        close(hold->lost_fd);
    hfi_claim_unref(hold->claim);
    free(hold);
}

hf_status hfi_hold_find(hf_hold value, struct hfi_hold **hold)
{
    hf_client *client = value.private_client;
    *hold = NULL;
    if (client) {
        hf_status status = hfi_client_check_process(client);
        if (status != HF_OK)
            return status;
        pthread_mutex_lock(&client->mutex);
        *hold = (struct hfi_hold *)hfi_table_find(&client->holds, value.private_serial, NULL);
        if (*hold)
            return HF_OK;
        pthread_mutex_unlock(&client->mutex);
    }
    return hfi_fail(HF_NOT_OWNER, "not locked: the hold was unlocked, or never granted");
}

hf_status hf_check(hf_hold hold)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    status = hfi_claim_status(found->claim);
    pthread_mutex_unlock(&hold.private_client->mutex);
    return status;
}

int64_t hf_token(hf_hold hold)
{
    return hold.private_token;
}

int64_t hf_remaining_ms(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_find(hold, &found) != HF_OK)
        return 0;
    hfi_time now = hfi_now();
    int64_t ms =
        hfi_still_held(found->claim, now) ? (found->claim->lease.deadline - now) / HFI_MS : 0;
    pthread_mutex_unlock(&hold.private_client->mutex);
    return ms;
}

hf_mode hf_mode_of(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_find(hold, &found) != HF_OK)
        return HF_SHARED;
    hf_mode mode = hfi_claim_is_shared(found->claim) ? HF_SHARED : HF_EXCLUSIVE;
    pthread_mutex_unlock(&hold.private_client->mutex);
    return mode;
}

int64_t hf_lease_ms(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_find(hold, &found) != HF_OK)
        return 0;
    int64_t ms = found->claim->lease.length_ms;
    pthread_mutex_unlock(&hold.private_client->mutex);
    return ms;
}

/* The descriptor is a timer set to the deadline, so it needs no thread of ours to be running. */
int hf_lost_fd(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_find(hold, &found) != HF_OK)
        return -1;
    if (found->lost_fd < 0) {
        found->lost_fd = hfi_timerfd_new();
        if (found->lost_fd < 0)
            hfi_set_error("cannot make a timer: %m");
        else
            hfi_timerfd_set(found->lost_fd, found->claim->lost ? 0 : found->claim->lease.deadline);
    }
    int fd = found->lost_fd;
    pthread_mutex_unlock(&hold.private_client->mutex);
    return fd;
}
