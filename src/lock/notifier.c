#include "lock/notifier.h"

#include "base/process.h"
#include "lock/hold.h"
#include "lock/loss.h"

/* An unlock inside on_lost stops waiting for the store this long before the next callback can be
 * due. A hold that is granted meanwhile can be lost as soon as the shortest lease from now. */
enum { SLACK_MARGIN_MS = 100 };

/* On a notifier's thread, its client, until a callback closes that. */
static _Thread_local hf_client *serving;

static void end_call(hf_client *client)
{
    hfi_hold_unref(client->calling);
    client->calling = NULL;
    pthread_cond_broadcast(&client->callback_done);
}

/* The first callback that is due by `when`, or NULL. A renewal leaves a callback due at the old
 * deadline, so such ones are moved on here. */
static struct hfi_hold *first_due(hf_client *client, hfi_time when)
{
    for (struct hfi_heap_node *node; (node = client->notifier.heap.first) && node->key <= when;) {
        struct hfi_hold *hold = HFI_CONTAINER(node, struct hfi_hold, on_lost_due);
        if (hold->claim->lost || hold->claim->lease.deadline <= node->key)
            return hold;
        hfi_schedule_set(&client->notifier, node, hold->claim->lease.deadline);
    }
    return NULL;
}

static void *run(void *arg)
{
    hf_client *client = serving = arg;
    pthread_mutex_lock(&client->mutex);
    while (!client->notifier.stopping) {
        hfi_time now = hfi_now();
        struct hfi_hold *hold = first_due(client, now);
        if (!hold || hfi_still_held(hold->claim, now)) {
            hfi_schedule_sleep(&client->notifier, &client->mutex);
            continue;
        }

        hf_lost_fn on_lost = hold->on_lost;
        void *on_lost_arg = hold->on_lost_arg;
        hf_hold value = hfi_hold_value(hold);
        hold->on_lost = NULL;
        hfi_heap_remove(&hold->on_lost_due);
        client->calling = hold;
        hold->refs++;
        pthread_mutex_unlock(&client->mutex);
        on_lost(value, on_lost_arg);
        if (!serving)
            return NULL;
        pthread_mutex_lock(&client->mutex);
        end_call(client);
    }
    pthread_mutex_unlock(&client->mutex);
    return NULL;
}

void hfi_notifier_init(hf_client *client)
{
    client->notifier = (struct hfi_schedule){.name = "callback", .run = run, .arg = client};
}

/* Records whose callback the calling thread is about to wait for; NULL for none. False, and nothing
 * is recorded, if that would be a deadlock: the callback is this thread's own, or waits for it
 * through a chain of other clients' callbacks. */
static bool may_await(const struct hfi_hold *hold)
{
    if (!serving)
        return true;
    bool deadlock = false;
    hfi_process_lock();
    for (const struct hfi_hold *link = hold;
         link && link->claim->client->calling == link && !deadlock;
         link = link->claim->client->awaited)
        deadlock = link->claim->client == serving;
    serving->awaited = deadlock ? NULL : hold;
    hfi_process_unlock();
    return !deadlock;
}

void hfi_notifier_await(struct hfi_hold *hold)
{
    hf_client *client = hold->claim->client;
    while (client->calling == hold && !hold->skip_callback_wait && may_await(hold))
        pthread_cond_wait(&client->callback_done, &client->mutex);
    may_await(NULL);
}

int64_t hfi_notifier_slack_ms(void)
{
    /* A child that a callback forked may have inherited the mutex locked. */
    if (!serving || serving->forks != hfi_forks())
        return HF_FOREVER;
    pthread_mutex_lock(&serving->mutex);
    hfi_time now = hfi_now();
    const struct hfi_hold *next = first_due(serving, hfi_after(now, HF_LEASE_MIN_MS));
    int64_t ms = next ? (next->on_lost_due.key - now) / HFI_MS : HF_LEASE_MIN_MS;
    pthread_mutex_unlock(&serving->mutex);
    return hfi_max(0, ms - SLACK_MARGIN_MS);
}

bool hfi_notifier_is_calling(const struct hfi_hold *hold)
{
    return serving == hold->claim->client && serving->calling == hold;
}

/* For a callback that closes another client, whose thread it must wait for come what may. If that
 * would be a deadlock, it is the unlock that waits for this callback that gives way. */
static void stop_from_callback(hf_client *client)
{
    pthread_mutex_lock(&client->mutex);
    client->notifier.stopping = true;
    struct hfi_hold *running = client->calling;
    if (running)
        running->refs++;
    bool deadlock = !may_await(running);
    pthread_mutex_unlock(&client->mutex);

    if (deadlock) {
        pthread_mutex_lock(&serving->mutex);
        serving->calling->skip_callback_wait = true;
        pthread_cond_broadcast(&serving->callback_done);
        pthread_mutex_unlock(&serving->mutex);
    }
    hfi_schedule_stop(&client->notifier, &client->mutex);
    may_await(NULL);

    pthread_mutex_lock(&client->mutex);
    if (running)
        hfi_hold_unref(running);
    pthread_mutex_unlock(&client->mutex);
}

void hfi_notifier_stop(hf_client *client)
{
    if (serving && serving != client)
        stop_from_callback(client);
    else
        hfi_schedule_stop(&client->notifier, &client->mutex);
    if (serving != client)
        return;
    serving = NULL;
    pthread_mutex_lock(&client->mutex);
    end_call(client);
    pthread_mutex_unlock(&client->mutex);
}
