#include "lock/watchdog.h"

#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "lock/hold.h"
#include "lock/lane.h"
#include "lock/loss.h"
#include "lock/monitor.h"
#include "lock/release.h"

enum { AFTER_RECONNECT_MS = 20 };

/* While a request hangs on one silent connection, its lane renews nothing else, and a hold granted
 * meanwhile may start with 4 s whatever its lease. So a request gets this, not a whole timeout=. */
enum { PATIENCE_MS = 1000 };

static void *run(void *arg);

static struct hfi_schedule *watchdog_of(struct hfi_lane *lane)
{
    if (!lane->watchdog.run) {
        lane->watchdog.name = "watchdog";
        lane->watchdog.run = run;
        lane->watchdog.arg = lane;
    }
    return &lane->watchdog;
}

hf_status hfi_watchdog_prepare(hf_client *client, bool for_tasks)
{
    struct hfi_lane *lane = hfi_first_lane(client, for_tasks);
    return lane ? hfi_schedule_start(watchdog_of(lane)) : hfi_no_memory();
}

void hfi_watchdog_plan(struct hfi_own_claim *claim)
{
    hf_client *client = claim->client;
    hfi_time due;
    if (claim->state == HFI_CLAIM_HELD)
        due = hfi_min(claim->lease.renew_at, claim->lease.deadline);
    else if (claim->state == HFI_CLAIM_LOST && client->store->ops->claims_never_expire)
        due = claim->lease.expiry; /* its holder has until then to stop */
    else
        return;
    struct hfi_schedule *first = &hfi_first_lane(client, claim->entry->is_task_queue)->watchdog;
    struct hfi_schedule *own = watchdog_of(hfi_lane_of(client, claim->entry));
    hfi_schedule_set(!first->stopping && hfi_schedule_try_start(own) ? own : first,
                     &claim->timer.node, due);
}

static void apply_renewal(struct hfi_own_claim *claim, const struct hfi_renewal *renewal,
                          hfi_time sent)
{
    if (renewal->result == HFI_RENEWAL_GONE) {
        hfi_lose(claim, HF_LOSS_GONE);
    } else if (renewal->result == HFI_RENEWAL_REVOKED) {
        hfi_lose(claim, HF_LOSS_BROKEN);
    } else if (renewal->result == HFI_RENEWAL_UNKNOWN) {
        hfi_lease_retry(&claim->lease, hfi_now());
        claim->client->info.failed_renewals++;
    } else {
        /* Loss is final, so lost_fd must not turn readable and then unreadable. It is therefore set
         * before the old deadline is checked: if it had fired, that check loses the hold. */
        struct hfi_lease extended = claim->lease;
        hfi_lease_extend(&extended, sent, renewal->lease_ms);
        if (claim->hold && claim->hold->lost_fd >= 0)
            hfi_timerfd_set(claim->hold->lost_fd, extended.deadline);
        if (hfi_still_held(claim, hfi_now())) {
            claim->lease = extended;
            claim->client->info.renewals++;
        }
    }
}

/* Keeps the message, to explain a loss that may follow. */
static void note_failure(struct hfi_lane *lane)
{
    free(lane->renewal_failure);
    lane->renewal_failure = strdup(hf_last_error());
    lane->renewal_failed = hfi_now();
}

/* Renews claims, unlocking the mutex meanwhile. `renewals` is room for as many. */
static hf_status renew(hf_client *client, struct hfi_own_claim **claims,
                       struct hfi_renewal *renewals, size_t count, const struct hfi_call *call)
{
    hfi_time sent = hfi_now();
    for (size_t i = 0; i < count; i++) {
        claims[i]->refs++;
        renewals[i] = (struct hfi_renewal){.claim = &claims[i]->stored,
                                           .lease_ms = hfi_lease_wanted_ms(&claims[i]->lease, sent),
                                           .detached = claims[i]->detached};
    }
    pthread_mutex_unlock(&client->mutex);
    hf_status status = hfi_client_finish(client, hfi_client_renew(client, renewals, count, call));
    pthread_mutex_lock(&client->mutex);

    hfi_histogram_add(&client->info.request_time, hfi_now() - sent);
    if (status != HF_OK && status != HF_CANCELLED)
        note_failure(hfi_lane_of(client, claims[0]->entry));
    for (size_t i = 0; i < count; i++) {
        if (claims[i]->state == HFI_CLAIM_HELD)
            apply_renewal(claims[i], &renewals[i], sent);
        hfi_watchdog_plan(claims[i]);
        hfi_claim_unref(claims[i]);
    }
    return status;
}

static struct hfi_own_claim *first_of(const struct hfi_heap *heap)
{
    return heap->first ? HFI_CONTAINER(heap->first, struct hfi_own_claim, timer.node) : NULL;
}

static bool is_renewable(const struct hfi_own_claim *claim)
{
    return !claim->lost && claim->lease.renew_at != HFI_NEVER &&
           !hfi_thread_exited(hfi_hold_thread(claim->hold));
}

/* Takes a claim whose time has come out of its heap, and returns whether to renew it. If not, this
 * has done what is to be done instead. */
static bool take_for_renewal(struct hfi_own_claim *claim, hfi_time now)
{
    hfi_heap_remove(&claim->timer.node);
    if (hfi_still_held(claim, now) && is_renewable(claim))
        return true;
    claim->lease.renew_at = HFI_NEVER;
    if (claim->lost && claim->client->store->ops->claims_never_expire && now >= claim->lease.expiry)
        hfi_release_later(claim);
    else
        hfi_watchdog_plan(claim);
    return false;
}

/* Those nearest their deadlines go first, so that a short lease never waits behind a crowd of long
 * ones. Holds that are nearly due join a batch that is leaving anyway. */
static size_t choose_batch(struct hfi_lane *lane, struct hfi_own_claim **batch, hfi_time now)
{
    struct hfi_heap *later = &lane->watchdog.heap;
    struct hfi_own_claim *claim;
    while ((claim = first_of(later)) && claim->timer.node.key <= now)
        if (take_for_renewal(claim, now))
            hfi_heap_put(&lane->due, &claim->timer.node, claim->lease.deadline);

    size_t count = 0;
    while (count < HFI_BATCH_MAX && (claim = first_of(&lane->due)))
        if (take_for_renewal(claim, now))
            batch[count++] = claim;
    while (count > 0 && count < HFI_BATCH_MAX && (claim = first_of(later)) && is_renewable(claim) &&
           claim->lease.renew_at <= hfi_after(now, claim->lease.length_ms / 30))
        if (take_for_renewal(claim, now))
            batch[count++] = claim;
    return count;
}

/* False if no hold was due. */
static bool renew_due(struct hfi_lane *lane)
{
    hf_client *client = lane->client;
    struct hfi_own_claim *batch[HFI_BATCH_MAX];
    struct hfi_renewal renewals[HFI_BATCH_MAX];
    size_t count = choose_batch(lane, batch, hfi_now());
    if (count == 0)
        return false;

    hfi_time now = hfi_now();
    struct hfi_call call = {.deadline = hfi_after(now, hfi_lane_patience_ms(lane, PATIENCE_MS)),
                            .cancel = client->closing,
                            .urgent = true};
    for (size_t i = 0; i < count; i++)
        call.deadline = hfi_min(call.deadline, hfi_lease_patience(&batch[i]->lease, now));
    /* The next hold sets a limit too, or a hung request could outlast its lease. */
    const struct hfi_own_claim *next = first_of(&lane->watchdog.heap);
    if (next && is_renewable(next))
        call.deadline = hfi_min(call.deadline, hfi_lease_patience(&next->lease, now));

    hf_status status = renew(client, batch, renewals, count, &call);
    hfi_lane_note_request(lane, hfi_now() - now);
    if (status != HF_OK && status != HF_CANCELLED)
        hfi_log(client->store, HF_LOG_WARNING, HF_LOG_CANNOT_RENEW "%s", hf_last_error());
    return true;
}

static void *run(void *arg)
{
    struct hfi_lane *lane = arg;
    pthread_mutex_lock(&lane->client->mutex);
    while (!lane->watchdog.stopping)
        if (!renew_due(lane))
            hfi_schedule_sleep(&lane->watchdog, &lane->client->mutex);
    pthread_mutex_unlock(&lane->client->mutex);
    return NULL;
}

void hfi_watchdogs_stop(hf_client *client)
{
    struct hfi_schedule *watchdogs[HFI_LANES_MAX];
    size_t count = 0;
    pthread_mutex_lock(&client->mutex);
    for (size_t i = 0; i < client->lane_count; i++) {
        if (client->lanes[i]) {
            watchdogs[count] = &client->lanes[i]->watchdog;
            watchdogs[count++]->stopping = true; /* first, or it would retry what the cancel ends */
        }
    }
    pthread_mutex_unlock(&client->mutex);
    hf_cancel_fire(client->closing);
    for (size_t i = 0; i < count; i++)
        hfi_schedule_stop(watchdogs[i], &client->mutex);
}

void hfi_renew_all_soon(struct hfi_store *store)
{
    hf_client *client = store->client;
    pthread_mutex_lock(&client->mutex);
    /* Not at once: a server that accepts connections and drops them would get a busy loop. */
    hfi_time soon = hfi_after(hfi_now(), AFTER_RECONNECT_MS);
    HFI_TABLE_EACH (&client->holds, struct hfi_hold, hold) {
        struct hfi_lease *lease = &hold->claim->lease;
        if (lease->renew_at != HFI_NEVER && lease->renew_at > soon) {
            lease->renew_at = soon;
            hfi_watchdog_plan(hold->claim);
        }
    }
    pthread_mutex_unlock(&client->mutex);
}

hf_status hfi_renew_now(hf_hold hold, struct hfi_call call)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    struct hfi_own_claim *claim = found->claim;
    status = hfi_claim_status(claim);
    if (status == HF_OK && claim->lease.renew_at != HFI_NEVER) {
        call.deadline = hfi_min(call.deadline, hfi_store_call(claim->client->store).deadline);
        call.deadline = hfi_min(call.deadline, claim->lease.deadline);
        status = renew(claim->client, &claim, &(struct hfi_renewal){0}, 1, &call);
    }
    pthread_mutex_unlock(&hold.private_client->mutex);
    hf_status held = hf_check(hold);
    return held == HF_OK ? status : held;
}

hf_status hf_renew(hf_hold hold)
{
    return hfi_renew_now(hold, (struct hfi_call){.deadline = HFI_NEVER});
}
