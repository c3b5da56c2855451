#include "lock/lane.h"

#include <stdlib.h>
#include <string.h>

#include "lock/timers.h"
#include "store/seats.h"

enum { DEFAULT_BATCHES_AT_ONCE = 4, LONGEST_PAUSE_MS = 64 };

/* Polls go one batch at a time, unless the oldest has waited this long. */
enum { POLL_BACKLOG_MS = 250 };

/* One batch in this many takes new claims before resends, so that those cannot starve them. */
enum { NEW_CLAIMS_FIRST_EVERY = 8 };

static void resume(struct hfi_timer *timer, hfi_time now)
{
    (void)now;
    struct hfi_lane *lane = HFI_CONTAINER(timer, struct hfi_lane, pause);
    if (hfi_lane_has_work(lane))
        hfi_call_worker(lane->client);
}

static struct hfi_lane *add_lane(hf_client *client, size_t index)
{
    struct hfi_lane *lane = malloc(sizeof *lane);
    if (!lane)
        return NULL;
    *lane = (struct hfi_lane){.client = client, .for_tasks = index % 2, .pause = {.fire = resume}};
    client->lanes[index] = lane;
    if (index >= client->lane_count)
        client->lane_count = index + 1;
    return lane;
}

bool hfi_lanes_init(hf_client *client)
{
    return add_lane(client, 0);
}

void hfi_lanes_free(hf_client *client)
{
    for (size_t i = 0; i < client->lane_count; i++) {
        struct hfi_lane *lane = client->lanes[i];
        if (lane) {
            hfi_schedule_free(&lane->watchdog);
            free(lane->failure);
            free(lane->renewal_failure);
            free(lane);
        }
    }
}

static struct hfi_lane *lane_at(hf_client *client, size_t index)
{
    return client->lanes[index] ? client->lanes[index] : add_lane(client, index);
}

struct hfi_lane *hfi_first_lane(hf_client *client, bool for_tasks)
{
    return lane_at(client, for_tasks);
}

struct hfi_lane *hfi_lane_of(hf_client *client, const struct hfi_entry *entry)
{
    struct hfi_store *store = client->store;
    size_t index =
        store->ops->shard_of ? store->ops->shard_of(store, entry->name) % HFI_SHARDS_MAX : 0;
    struct hfi_lane *lane = lane_at(client, 2 * index + entry->is_task_queue);
    return lane ? lane : client->lanes[entry->is_task_queue];
}

void hfi_lane_remove(struct hfi_own_claim *claim)
{
    if (claim->lane_queue)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the claim is in the list */
        DL_DELETE(*claim->lane_queue, claim);
    claim->lane_queue = NULL;
}

void hfi_lane_push(struct hfi_own_claim *claim, enum hfi_lane_queue which)
{
    struct hfi_lane *lane = hfi_lane_of(claim->client, claim->entry);
    if (claim->lane_queue == &lane->queues[which])
        return;
    hfi_lane_remove(claim);
    claim->lane_queue = &lane->queues[which];
    DL_APPEND(lane->queues[which], claim);
    if (!claim->client->workers.coming && hfi_lane_has_work(lane))
        hfi_call_worker(claim->client);
}

static unsigned batches_at_once(const struct hfi_lane *lane)
{
    unsigned count = lane->client->store->ops->batches_at_once;
    return count ? count : DEFAULT_BATCHES_AT_ONCE;
}

static bool has_batches(const struct hfi_lane *lane)
{
    const struct hfi_store_ops *ops = lane->client->store->ops;
    return lane->for_tasks ? ops->tasks->batch : ops->batch;
}

static bool has_steps(const struct hfi_lane *lane)
{
    return lane->queues[HFI_RELEASES] || lane->queues[HFI_RESENDS] || lane->queues[HFI_NEW_CLAIMS];
}

bool hfi_lane_is_crowded(const struct hfi_lane *lane)
{
    return has_batches(lane) &&
           (lane->batches > 0 || has_steps(lane) || lane->callers >= batches_at_once(lane));
}

static bool may_send_steps(const struct hfi_lane *lane)
{
    return lane->batches < batches_at_once(lane) && has_steps(lane);
}

/* Polls are counted apart from other batches, so that hung claims do not cost the waiters their
 * places. */
static bool may_send_polls(const struct hfi_lane *lane)
{
    const struct hfi_own_claim *oldest = lane->queues[HFI_POLLS];
    return oldest && (lane->polls == 0 ||
                      (lane->polls < batches_at_once(lane) &&
                       hfi_now() >= hfi_after(oldest->waiter->wait.ready_at, POLL_BACKLOG_MS)));
}

bool hfi_lane_has_work(const struct hfi_lane *lane)
{
    return hfi_lane_has_errand(lane) ||
           (!lane->pause.node.heap && (may_send_steps(lane) || may_send_polls(lane)));
}

/* Adds claims from one queue to the `count` in `claims`, up to `most`, and returns the new count. A
 * claim whose shard has changed, or was unknown when it was queued, moves to its own lane. One
 * with several permits travels alone. */
static size_t take_from(struct hfi_lane *lane, enum hfi_lane_queue which,
                        struct hfi_own_claim **claims, size_t count, size_t most)
{
    bool sharded = lane->client->store->ops->shard_of && !lane->client->workers.stopping;
    for (struct hfi_own_claim *claim; (claim = lane->queues[which]) && count < most;) {
        if (sharded)
            hfi_lane_push(claim, which);
        if (claim != lane->queues[which])
            continue;
        if (count > 0 && (hfi_has_seats(&claim->stored) || hfi_has_seats(&claims[0]->stored)))
            break;
        hfi_lane_remove(claim);
        claims[count++] = claim;
    }
    return count;
}

static size_t largest_batch(const struct hfi_lane *lane, size_t most)
{
    return has_batches(lane) ? most : 1;
}

size_t hfi_lane_take_releases(struct hfi_lane *lane, struct hfi_own_claim **claims, size_t most)
{
    return take_from(lane, HFI_RELEASES, claims, 0, largest_batch(lane, most));
}

size_t hfi_lane_take(struct hfi_lane *lane, struct hfi_own_claim *claims[HFI_BATCH_MAX],
                     bool *polls)
{
    struct hfi_own_claim **queues = lane->queues;
    *polls = !(queues[HFI_RELEASES] && may_send_steps(lane)) && may_send_polls(lane);
    if (*polls)
        return take_from(lane, HFI_POLLS, claims, 0, HFI_BATCH_MAX);
    size_t most = largest_batch(lane, HFI_BATCH_MAX);
    size_t count = hfi_lane_take_releases(lane, claims, most);
    if (++lane->batches_taken % NEW_CLAIMS_FIRST_EVERY != 0)
        count = take_from(lane, HFI_RESENDS, claims, count, most);
    count = take_from(lane, HFI_NEW_CLAIMS, claims, count, most);
    return take_from(lane, HFI_RESENDS, claims, count, most);
}

void hfi_lane_note_outcome(struct hfi_lane *lane, const char *failure, hfi_time now)
{
    free(lane->failure);
    lane->failure = failure ? strdup(failure) : NULL;
    lane->failures = failure ? lane->failures + 1 : 0;
    if (failure)
        hfi_timer_set(lane->client, &lane->pause,
                      hfi_after(now, hfi_min(INT64_C(1) << hfi_min(lane->failures - 1, 8),
                                             LONGEST_PAUSE_MS)));
}

void hfi_lane_note_request(struct hfi_lane *lane, hfi_time duration)
{
    lane->slowest_ms = hfi_max(duration / HFI_MS, lane->slowest_ms * 3 / 4);
}

/* Four times connect_ms, because a store may spend half of a call's time on a new connection, to
 * check where its address now leads. */
int64_t hfi_lane_patience_ms(const struct hfi_lane *lane, int64_t wanted_ms)
{
    const struct hfi_store *store = lane->client->store;
    int64_t ms = hfi_max(wanted_ms, hfi_max(3 * lane->slowest_ms, 4 * store->connect_ms));
    return hfi_min(ms, store->timeout_ms);
}

void hfi_call_worker(hf_client *client)
{
    struct hfi_worker *worker = client->workers.idle;
    if (client->workers.coming || client->workers.stopping)
        return;
    client->workers.coming++;
    if (!worker) {
        hfi_timer_set(client, &client->workers.start_timer, 0);
        return;
    }
    DL_DELETE(client->workers.idle, worker);
    worker->called = true;
    hfi_unpark_end(hfi_unpark_begin(&worker->parker), client->wakeups);
}
