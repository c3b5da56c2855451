#include "lock/watcher.h"

#include <stdlib.h>

#include "lock/admin.h"
#include "lock/outage.h"

enum {
    POLL_MS = 500, /* where the store cannot push, and while it fails */
    PAUSE_MS = 20, /* the least time between two looks at one name */
    LATE_MS = 2    /* after a lease's end, so that the store agrees that it is over */
};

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
    hfi_schedule_set(watched->schedule, &watched->node,
                     watched->hurried ? watched->not_before : hfi_max(due, watched->not_before));
}

static int keep_snapshot(const hf_lock_info *lock, void *snapshot)
{
    *(struct hfi_snapshot **)snapshot = hfi_snapshot_of_lock(lock);
    return 0;
}

/* Call without the mutex. */
static hf_status ask_store(hf_client *client, const char *name, struct hfi_snapshot **snapshot,
                           int64_t *poll_ms)
{
    if (client->store->ops->watch) {
        struct hfi_call call = hfi_store_call(client->store);
        hf_status status = HFI_ASK_STORE(client, &call, watch, name, poll_ms);
        /* Its success may have needed no server, so that does not count as reaching one. */
        if (status != HF_OK)
            return hfi_client_finish(client, status);
    }
    hf_status status = hfi_inspect_store(client, name, keep_snapshot, (void *)snapshot);
    if (status == HF_NOT_FOUND)
        keep_snapshot(&(hf_lock_info){.name = name}, (void *)snapshot);
    else if (status != HF_OK)
        return status;
    return *snapshot ? HF_OK : hfi_no_memory();
}

/* A hold that ends by expiry tells nobody. */
static int64_t until_an_expiry_ms(const hf_lock_info *lock, int64_t most_ms)
{
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        if (claim->lease_left_ms >= 0 && claim->lease_left_ms < most_ms - LATE_MS)
            most_ms = claim->lease_left_ms + LATE_MS;
    return most_ms;
}

static struct hfi_watched *take_due(struct hfi_watcher *watcher, hfi_time now)
{
    if (hfi_heap_least(&watcher->schedule.heap) > now)
        return NULL;
    struct hfi_watched *watched =
        HFI_CONTAINER(watcher->schedule.heap.first, struct hfi_watched, node);
    hfi_heap_remove(&watched->node);
    watched->hurried = false;
    watched->looks++;
    return watched;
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
    for (struct hfi_watched *watched; (watched = take_due(watcher, now));)
        fail(watcher->client, watched, HF_UNAVAILABLE, hfi_after(now, POLL_MS));
}

static void look(struct hfi_watcher *watcher, struct hfi_watched *watched)
{
    hf_client *client = watcher->client;
    struct hfi_snapshot *snapshot = NULL;
    int64_t poll_ms = POLL_MS;
    pthread_mutex_unlock(&client->mutex);
    hfi_time began = hfi_now();
    hf_status status = ask_store(client, watched->name, &snapshot, &poll_ms);
    pthread_mutex_lock(&client->mutex);
    hfi_time now = hfi_now();

    if (status == HF_OK) {
        hfi_watches_report(watched, snapshot);
        watched->not_before = hfi_after(now, PAUSE_MS);
        plan(client, watched, hfi_after(now, until_an_expiry_ms(&snapshot->lock, poll_ms)));
    } else {
        bool timed_out = now >= hfi_after(began, client->store->timeout_ms);
        if (status == HF_UNAVAILABLE && (timed_out || watcher->failing))
            fail_the_rest(watcher, now);
        /* Later than the rest, in case the fault is this name's alone. */
        fail(client, watched, status, hfi_after(now, POLL_MS + 1));
    }
    watcher->failing = status == HF_UNAVAILABLE;
    hfi_snapshot_assign(&snapshot, NULL);
}

/* For a name that has no watch left, although it may get one meanwhile. */
static void forget(hf_client *client, struct hfi_watched *watched)
{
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
        struct hfi_watched *watched = take_due(watcher, hfi_now());
        if (!watched)
            hfi_schedule_sleep(&watcher->schedule, &client->mutex);
        else if (watched->watches)
            look(watcher, watched);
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
    HFI_TABLE_EACH (&client->watched, struct hfi_watched, watched) {
        hfi_heap_remove(&watched->node);
        forget(client, watched);
    }
    pthread_mutex_unlock(&client->mutex);

    for (size_t i = 0; i < HFI_SHARDS_MAX; i++) {
        if (client->watchers[i])
            hfi_schedule_free(&client->watchers[i]->schedule);
        free(client->watchers[i]);
    }
}
