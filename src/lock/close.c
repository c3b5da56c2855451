#include "lock/close.h"

#include "lock/batch.h"
#include "lock/errand.h"
#include "lock/hold.h"
#include "lock/inquiry.h"
#include "lock/notifier.h"
#include "lock/release.h"
#include "lock/timers.h"
#include "lock/wake.h"
#include "lock/watchdog.h"
#include "lock/watcher.h"
#include "lock/workers.h"

/* Fewer than a worker takes, since the caller's stack may be small. */
enum { BATCH_MAX = 64 };

/* Whether any of the claims is a good hold, whose release is worth a whole timeout=. */
static bool has_live_hold(const struct hfi_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct hfi_own_claim *claim = batch->claims[i];
        if (claim->granted_at && !claim->lost && !claim->release_failed)
            return true;
    }
    return false;
}

/* Sends the lane's releases until one request fails, and leaves the rest to expire. `outage` says
 * that another lane has failed, so that an outage costs about one timeout in all. */
static void drain(struct hfi_lane *lane, bool *outage)
{
    struct hfi_store *store = lane->client->store;
    struct hfi_own_claim *claims[BATCH_MAX];
    struct hfi_step steps[BATCH_MAX];
    bool answering = store->reached;
    for (size_t count; (count = hfi_lane_take_releases(lane, claims, BATCH_MAX)) > 0;) {
        struct hfi_batch batch = {lane,
                                  .count = count,
                                  .claims = claims,
                                  .steps = steps,
                                  .call = hfi_store_own_call(store, NULL),
                                  .closing = true};
        if (*outage || !has_live_hold(&batch))
            batch.call = hfi_call_slice(&batch.call, HFI_GRACE_MS);
        while (batch.count > 0) {
            (answering ? hfi_batch_send : hfi_batch_abandon)(&batch);
            hfi_batch_finish(&batch);
        }
        answering = batch.served;
        *outage |= !answering;
    }
}

static void release_everything(hf_client *client)
{
    HFI_TABLE_EACH (&client->holds, struct hfi_hold, hold) {
        hfi_hold_end(hold, hfi_now());
        hfi_release_later(hold->claim);
        hfi_hold_unref(hold);
    }
    /* Releases that wait for a retry get it now. The other timers have lost their purpose. */
    for (struct hfi_heap_node *node; (node = client->scheduler.heap.first);) {
        struct hfi_timer *timer = HFI_CONTAINER(node, struct hfi_timer, node);
        hfi_timer_stop(timer);
        hfi_release_retry_now(timer);
    }
    bool outage = false;
    for (size_t i = 0; i < client->lane_count; i++) {
        if (client->lanes[i]) {
            hfi_errands_cancel(client->lanes[i]);
            drain(client->lanes[i], &outage);
        }
    }
}

void hfi_wind_up(hf_client *client)
{
    hfi_notifier_stop(client);
    pthread_mutex_lock(&client->mutex);
    hfi_shut_down(client);
    client->opening = 0;
    pthread_mutex_unlock(&client->mutex);

    hfi_workers_stop(client);
    hfi_watchdogs_stop(client);
    hfi_timers_stop(client);

    pthread_mutex_lock(&client->mutex);
    hfi_inquiries_cancel(client);
    release_everything(client);
    pthread_mutex_unlock(&client->mutex);

    hfi_watchers_stop(client);
}
