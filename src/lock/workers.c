#include "lock/workers.h"

#include "base/process.h"
#include "lock/batch.h"
#include "lock/errand.h"
#include "lock/inquiry.h"
#include "lock/timers.h"

enum { IDLE_MS = 2000, RESTART_PAUSE_MS = 100, TIDY_PAUSE_MS = 250 };

/* A request that hangs on one silent connection is sent again on another after this long. */
enum { PATIENCE_MS = 1000 };

/* The lanes take turns. */
static struct hfi_lane *find_work(hf_client *client)
{
    for (size_t i = 0; i < client->lane_count; i++) {
        size_t index = (client->workers.next_lane + i) % client->lane_count;
        if (client->lanes[index] && hfi_lane_has_work(client->lanes[index])) {
            client->workers.next_lane = index;
            return client->lanes[index];
        }
    }
    return NULL;
}

static bool should_tidy(const hf_client *client)
{
    return client->tidy.due && !client->tidy.running;
}

/* For a worker that has just taken a job: calls another if work is left. */
static void pass_on_the_rest(hf_client *client)
{
    client->workers.next_lane++;
    if (should_tidy(client) || hfi_should_inquire(client) || find_work(client))
        hfi_call_worker(client);
}

/* The threads that get their results will want the mutex, so they are woken without it. */
static void finish_and_wake(struct hfi_batch *batch)
{
    hf_client *client = batch->lane->client;
    struct hfi_wakeups wakeups;
    wakeups.count = 0;
    client->wakeups = &wakeups;
    hfi_batch_finish(batch);
    client->wakeups = NULL;
    if (wakeups.count > 0) {
        pthread_mutex_unlock(&client->mutex);
        hfi_wake_all(&wakeups);
        pthread_mutex_lock(&client->mutex);
    }
}

static void send_batch(struct hfi_lane *lane)
{
    hf_client *client = lane->client;
    struct hfi_own_claim *claims[HFI_BATCH_MAX];
    struct hfi_step steps[HFI_BATCH_MAX];
    /* The batch has its own deadline: a waiter with less time leaves without it. */
    struct hfi_batch batch = {lane, .claims = claims, .steps = steps,
                              .call = hfi_store_own_call(client->store, client->closing),
                              .patience_ms = PATIENCE_MS};
    batch.count = hfi_lane_take(lane, claims, &batch.polls);
    unsigned *in_flight = batch.polls ? &lane->polls : &lane->batches;
    *in_flight += batch.count > 0;
    pass_on_the_rest(client);
    while (batch.count > 0) {
        hfi_batch_send(&batch);
        bool last = batch.resends == 0;
        if (last) {
            --*in_flight;
            hfi_lane_note_outcome(lane, batch.served ? NULL : steps->message, hfi_now());
        }
        /* This worker looks for work next, so what the replies queue need not wake another. */
        client->workers.coming += last;
        finish_and_wake(&batch);
        client->workers.coming -= last;
    }
}

static void serve(struct hfi_lane *lane)
{
    if (!hfi_lane_has_errand(lane)) {
        send_batch(lane);
        return;
    }
    lane->on_errand = true;
    pass_on_the_rest(lane->client);
    hfi_errand_run(lane);
    lane->on_errand = false;
}

static void plan_tidying(hf_client *client)
{
    if (!client->tidy.timer.node.heap)
        hfi_timer_set(client, &client->tidy.timer, hfi_after(hfi_now(), TIDY_PAUSE_MS));
}

static void tidy(hf_client *client)
{
    struct hfi_call call = hfi_store_own_call(client->store, client->closing);
    client->tidy.due = false;
    client->tidy.running = true;
    pass_on_the_rest(client);
    pthread_mutex_unlock(&client->mutex);
    bool again = client->store->ops->tidy(client->store, &call);
    pthread_mutex_lock(&client->mutex);
    client->tidy.running = false;
    if (again)
        plan_tidying(client);
}

static void inquire(hf_client *client)
{
    client->inquiries.running = true;
    pass_on_the_rest(client);
    hfi_inquiries_run(client);
    client->inquiries.running = false;
}

/* Sleeps until it is called. False if this worker is not needed any more. */
static bool rest(hf_client *client)
{
    struct hfi_worker self = {0};
    hfi_time until = hfi_after(hfi_now(), IDLE_MS);
    DL_PREPEND(client->workers.idle, &self);
    while (!self.called) {
        if (client->workers.stopping || (client->workers.count > 1 && hfi_now() >= until)) {
            DL_DELETE(client->workers.idle, &self);
            return false;
        }
        hfi_park(&self.parker, &client->mutex, client->workers.count > 1 ? until : HFI_NEVER);
    }
    client->workers.coming--;
    return true;
}

static void *run(void *arg)
{
    hf_client *client = arg;
    pthread_mutex_lock(&client->mutex);
    client->workers.coming--;
    while (!client->workers.stopping) {
        struct hfi_lane *lane;
        if (should_tidy(client))
            tidy(client);
        else if (hfi_should_inquire(client))
            inquire(client);
        else if ((lane = find_work(client)))
            serve(lane);
        else if (!rest(client))
            break;
    }
    bool joins = client->workers.any_ended;
    pthread_t before = client->workers.last_ended;
    client->workers.any_ended = true;
    client->workers.last_ended = pthread_self();
    if (--client->workers.count == 0 && client->workers.stopper)
        hfi_unpark(client->workers.stopper);
    pthread_mutex_unlock(&client->mutex);
    if (joins)
        pthread_join(before, NULL);
    return NULL;
}

/* Starts a worker that hfi_call_worker() has already counted in workers.coming. */
static void start_worker(struct hfi_timer *timer, hfi_time now)
{
    hf_client *client = HFI_CONTAINER(timer, hf_client, workers.start_timer);
    if (client->workers.stopping)
        return;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    pthread_t thread;
    if (hfi_thread_start(&thread, "worker", run, client) == HF_OK) {
        client->workers.count++;
        return;
    }
    hfi_log(client->store, HF_LOG_WARNING, "%s", hf_last_error());
    hfi_set_error("%s", message);
    if (client->workers.count > 0) /* those will come to the work in time */
        client->workers.coming--;
    else
        hfi_timer_set(client, timer, hfi_after(now, RESTART_PAUSE_MS));
    if (client->workers.idle)
        hfi_call_worker(client);
}

static void on_tidy_timer(struct hfi_timer *timer, hfi_time now)
{
    (void)now;
    hf_client *client = HFI_CONTAINER(timer, hf_client, tidy.timer);
    client->tidy.due = true;
    hfi_call_worker(client);
}

void hfi_workers_init(hf_client *client)
{
    client->workers.start_timer.fire = start_worker;
    client->tidy.timer.fire = on_tidy_timer;
}

void hfi_workers_tidy_soon(struct hfi_store *store)
{
    pthread_mutex_lock(&store->client->mutex);
    plan_tidying(store->client);
    pthread_mutex_unlock(&store->client->mutex);
}

void hfi_workers_stop(hf_client *client)
{
    struct hfi_parker parker = {0};
    pthread_mutex_lock(&client->mutex);
    client->workers.stopping = true;
    client->workers.stopper = &parker;
    for (struct hfi_worker *worker = client->workers.idle; worker; worker = worker->next)
        hfi_unpark(&worker->parker);
    /* Batches get a moment to end, since an interrupted claim could reach the store after its own
     * release, and stay there. */
    hfi_time interrupt_at = hfi_after(hfi_now(), HFI_GRACE_MS);
    while (client->workers.count > 0) {
        if (hfi_now() >= interrupt_at) {
            hf_cancel_fire(client->closing);
            interrupt_at = HFI_NEVER;
        }
        hfi_park(&parker, &client->mutex, interrupt_at);
    }
    client->workers.stopper = NULL;
    pthread_mutex_unlock(&client->mutex);
    if (client->workers.any_ended)
        pthread_join(client->workers.last_ended, NULL);
}
