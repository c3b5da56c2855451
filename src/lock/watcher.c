#include "lock/watcher.h"

#include <stdlib.h>
#include <string.h>

#include "lock/look.h"
#include "lock/outage.h"

enum {
    POLL_MS = 500, /* where the store cannot push, and while it fails */
    PAUSE_MS = 20, /* the least time between two looks at one name */
    LATE_MS = 2,   /* after a lease's end, so that the store agrees that it is over */
    NAMES_A_MS = 2 /* a client with many names polls them at this rate, until it is at POLL_MS */
};

/* A push can be missed. For a few names, it is cheap to see that this costs less than a second. */
enum { FEW_NAMES = 10, FEW_NAMES_POLL_MS = 900 };

struct hfi_watcher {
    struct hfi_schedule schedule; /* names, by when to look at them */
    hf_client *client;
    bool failing; /* its latest look met an outage */
};

static void *run(void *arg);

/* Starts the watcher if need be. NULL, with a message, if that fails. */
static struct hfi_schedule *schedule_at(hf_client *client, unsigned index)
{
    struct hfi_watcher *watcher = client->watchers[index];
    if (!watcher) {
        watcher = client->watchers[index] = malloc(sizeof *watcher);
        if (!watcher) {
            hfi_no_memory();
            return NULL;
        }
        *watcher = (struct hfi_watcher){{"watcher", run, .arg = watcher}, .client = client};
    }
    return hfi_schedule_start(&watcher->schedule) == HF_OK ? &watcher->schedule : NULL;
}

static struct hfi_schedule *schedule_for(hf_client *client, const char *name)
{
    struct hfi_store *store = client->store;
    unsigned shard = store->ops->shard_of ? store->ops->shard_of(store, name) : 0;
    return schedule_at(client, shard % HFI_SHARDS_MAX);
}

hf_status hfi_watcher_add(hf_events *events, const char *name, void *tag, uint64_t *serial)
{
    struct hfi_schedule *schedule = schedule_for(events->client, name);
    if (!schedule)
        return HF_NO_MEMORY;
    *serial = hfi_watch_add(events, name, tag, schedule);
    return *serial ? HF_OK : hfi_no_memory();
}

static void plan(hf_client *client, struct hfi_watched *watched, hfi_time due)
{
    /* The name's shard may have become known, or moved. No thread may start during a close. */
    struct hfi_schedule *schedule = watched->watches ? schedule_for(client, watched->name) : NULL;
    if (schedule)
        watched->schedule = schedule;
    hfi_schedule_set(watched->schedule, &watched->node, hfi_max(due, watched->not_before));
    if (watched->hurried)
        hfi_watched_hurry(watched);
}

/* A hold that ends by expiry tells nobody. */
static hfi_time next_expiry(const hf_lock_info *lock, hfi_time now)
{
    hfi_time first = HFI_NEVER;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        if (claim->lease_left_ms >= 0)
            first = hfi_min(first, hfi_after(hfi_after(now, LATE_MS), claim->lease_left_ms));
    return first;
}

/* NULL if no name is due. */
static struct hfi_watched *first_due(struct hfi_watcher *watcher, hfi_time now)
{
    struct hfi_heap_node *node = watcher->schedule.heap.first;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a name leaves the heap before it is freed */
    return node && node->key <= now ? HFI_CONTAINER(node, struct hfi_watched, node) : NULL;
}

static void begin_look(struct hfi_watched *watched)
{
    hfi_heap_remove(&watched->node);
    watched->hurried = false;
    watched->looks++;
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

/* Begins a look at as many of the names that are due as the store takes at once. */
static void gather(struct hfi_watcher *watcher, struct hfi_look *look, hfi_time now)
{
    bool batches = watcher->client->store->ops->inspect_many;
    size_t most = batches ? HFI_BATCH_MAX : 1;
    *look = (struct hfi_look){.with_waiters = !batches, .poll_ms = POLL_MS};
    struct hfi_watched *watched;
    while (look->count < most && (watched = first_due(watcher, now)) && watched->watches) {
        look->with_waiters |= watched->hurried;
        look->names[look->count++] = watched->name;
        begin_look(watched);
    }
    qsort((void *)look->names, look->count, sizeof *look->names, compare_names);
}

static struct hfi_watched *watched_at(const struct hfi_look *look, size_t index)
{
    return HFI_CONTAINER(look->names[index], struct hfi_watched, name);
}

/* Where names share requests, their polls fall on common ticks, which differ between clients. */
static hfi_time next_poll(const hf_client *client, int64_t poll_ms, hfi_time now)
{
    if (!client->store->ops->inspect_many) {
        bool few = client->watched.count <= FEW_NAMES;
        return hfi_after(now, few ? hfi_min(poll_ms, FEW_NAMES_POLL_MS) : poll_ms);
    }
    int64_t least_ms = hfi_min((int64_t)client->watched.count / NAMES_A_MS, POLL_MS);
    hfi_time period = hfi_max(poll_ms, least_ms) * HFI_MS;
    return now + period - (now + (hfi_time)(client->salt >> 32)) % period;
}

static void succeed(hf_client *client, const struct hfi_look *look, size_t index, hfi_time now)
{
    struct hfi_watched *watched = watched_at(look, index);
    struct hfi_snapshot *snapshot = look->snapshots[index];
    if (look->with_waiters) {
        hfi_watches_report(watched, snapshot);
        watched->not_before = hfi_after(now, PAUSE_MS);
    } else if (snapshot->digest != watched->digest) {
        watched->hurried = true; /* for a look that has the waiters too */
    }
    plan(client, watched,
         hfi_min(next_poll(client, look->poll_ms, now), next_expiry(&snapshot->lock, now)));
}

/* Takes the failure from the thread's message. */
static void fail(hf_client *client, struct hfi_watched *watched, hf_status status, hfi_time retry)
{
    struct hfi_snapshot *snapshot = NULL;
    if (!hfi_is_outage(client, status))
        hfi_watches_fail(watched, status, hf_last_error());
    else if ((snapshot = hfi_snapshot_of_failure(status, hf_last_error())))
        hfi_watches_report(watched, snapshot);
    else
        hfi_watches_fail(watched, HF_NO_MEMORY, hf_status_text(HF_NO_MEMORY));
    hfi_snapshot_assign(&snapshot, NULL);
    watched->not_before = hfi_after(hfi_now(), PAUSE_MS);
    plan(client, watched, retry);
}

/* An outage answers for all the names that are due. If each had a look of its own, the last of a
 * thousand would hear of a silent store after a thousand timeouts. */
static void fail_the_rest(struct hfi_watcher *watcher, hfi_time now)
{
    for (struct hfi_watched *watched; (watched = first_due(watcher, now));) {
        begin_look(watched);
        fail(watcher->client, watched, HF_UNAVAILABLE, hfi_after(now, POLL_MS));
    }
}

static void look_at_due(struct hfi_watcher *watcher, hfi_time began)
{
    hf_client *client = watcher->client;
    struct hfi_look look;
    gather(watcher, &look, began);
    pthread_mutex_unlock(&client->mutex);
    hf_status status = hfi_look(client, &look);
    pthread_mutex_lock(&client->mutex);

    hfi_time now = hfi_now();
    bool timed_out = now >= hfi_after(began, client->store->timeout_ms);
    if (status == HF_UNAVAILABLE && (timed_out || watcher->failing))
        fail_the_rest(watcher, now);
    watcher->failing = status == HF_UNAVAILABLE;
    for (size_t i = 0; i < look.count; i++) {
        if (status == HF_OK)
            succeed(client, &look, i, now);
        else /* later than the rest, in case the fault is this name's alone */
            fail(client, watched_at(&look, i), status, hfi_after(now, POLL_MS + 1));
    }
    hfi_look_clear(&look);
}

/* For a name that has no watch left, although it may get one meanwhile. */
static void forget(hf_client *client, struct hfi_watched *watched)
{
    hfi_heap_remove(&watched->node);
    if (client->store->ops->unwatch) {
        pthread_mutex_unlock(&client->mutex);
        client->store->ops->unwatch(client->store, watched->name);
        pthread_mutex_lock(&client->mutex);
    }
    if (watched->watches) {
        plan(client, watched, hfi_now());
    } else {
        hfi_table_remove(&client->watched, &watched->link);
        free(watched);
    }
}

static void *run(void *arg)
{
    struct hfi_watcher *watcher = arg;
    hf_client *client = watcher->client;
    pthread_mutex_lock(&client->mutex);
    while (!watcher->schedule.stopping) {
        hfi_time now = hfi_now();
        struct hfi_watched *watched = first_due(watcher, now);
        if (!watched)
            hfi_schedule_sleep(&watcher->schedule, &client->mutex);
        else if (watched->watches)
            look_at_due(watcher, now);
        else
            forget(client, watched);
    }
    pthread_mutex_unlock(&client->mutex);
    return NULL;
}

void hfi_watcher_changed(struct hfi_store *store, const char *name)
{
    hf_client *client = store->client;
    pthread_mutex_lock(&client->mutex);
    if (name) {
        struct hfi_watched *watched = hfi_watched_find(client, name);
        if (watched)
            hfi_watched_hurry(watched);
    } else {
        HFI_TABLE_EACH (&client->watched, struct hfi_watched, watched)
            hfi_watched_hurry(watched);
    }
    pthread_mutex_unlock(&client->mutex);
}

void hfi_watchers_stop(hf_client *client)
{
    for (size_t i = 0; i < HFI_SHARDS_MAX; i++)
        if (client->watchers[i])
            hfi_schedule_stop(&client->watchers[i]->schedule, &client->mutex);

    /* The store may still call its hook, which must find no name whose watcher is gone. */
    pthread_mutex_lock(&client->mutex);
    HFI_TABLE_EACH (&client->watched, struct hfi_watched, watched)
        forget(client, watched);
    pthread_mutex_unlock(&client->mutex);

    for (size_t i = 0; i < HFI_SHARDS_MAX; i++) {
        if (client->watchers[i])
            hfi_schedule_free(&client->watchers[i]->schedule);
        free(client->watchers[i]);
    }
}
