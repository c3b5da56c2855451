#include "lock/loss.h"

#include "base/process.h"
#include "lock/cohort.h"
#include "lock/watchdog.h"

void hfi_lose(struct hfi_hold *hold, const char *why)
{
    if (hold->lost)
        return;
    hf_client *client = hold->client;
    hold->lost = why;
    client->losses++;
    if (hold->lost_fd >= 0)
        hfi_timer_set(hold->lost_fd, 0);
    if (hold->on_lost)
        hfi_schedule_set(&client->notifier, &hold->alarm, 0);
    hfi_watchdog_plan(hold);
    hfi_cohort_step_aside(hold);
    hfi_log(client->store, HF_LOG_WARNING, "lost '%s': %s", hold->claim.name, why);
}

static void expire(struct hfi_hold *hold)
{
    if (hold->lease.expiry == hold->lease.cap) {
        hfi_lose(hold, "it reached its longest hold");
    } else if (hfi_thread_exited(hold->thread)) {
        hfi_lose(hold, "the thread that owned it exited");
    } else {
        hold->unconfirmed = true;
        hfi_lose(hold, "its lease ran out before the store confirmed a renewal");
    }
}

bool hfi_still_held(struct hfi_hold *hold, hfi_time now)
{
    if (!hold->lost && now >= hold->lease.deadline)
        expire(hold);
    return !hold->lost;
}

hf_status hfi_hold_status(struct hfi_hold *hold)
{
    if (hfi_still_held(hold, hfi_now()))
        return HF_OK;
    return hfi_fail(HF_LOST, "lost the lock '%s': %s", hold->claim.name, hold->lost);
}

hf_status hf_check(hf_hold hold)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_enter(hold, &found);
    if (status != HF_OK)
        return status;
    status = hfi_hold_status(found);
    pthread_mutex_unlock(&found->client->mutex);
    return status;
}

int64_t hf_token(hf_hold hold)
{
    return hold.private_token;
}

int64_t hf_remaining_ms(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_enter(hold, &found) != HF_OK)
        return 0;
    hfi_time now = hfi_now();
    int64_t ms = hfi_still_held(found, now) ? (found->lease.deadline - now) / HFI_MS : 0;
    pthread_mutex_unlock(&found->client->mutex);
    return ms;
}

int64_t hf_lease_ms(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_enter(hold, &found) != HF_OK)
        return 0;
    int64_t ms = found->lease.length_ms;
    pthread_mutex_unlock(&found->client->mutex);
    return ms;
}

/* The descriptor is a timer set to the deadline, so it needs no thread of ours to be running. */
int hf_lost_fd(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_enter(hold, &found) != HF_OK)
        return -1;
    if (found->lost_fd < 0) {
        found->lost_fd = hfi_timer_new();
        if (found->lost_fd < 0)
            hfi_set_error("cannot make a timer: %m");
        else
            hfi_timer_set(found->lost_fd, found->lost ? 0 : found->lease.deadline);
    }
    int fd = found->lost_fd;
    pthread_mutex_unlock(&found->client->mutex);
    return fd;
}
