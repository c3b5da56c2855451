#include "lock/notifier.h"

#include "base/process.h"
#include "lock/loss.h"

/* A callback's wait for the store ends this long before the next callback can be due, which for a
 * hold that is granted meanwhile is the shortest lease from now. */
enum { SLACK_MARGIN_MS = 100 };

/* On a notifier's thread, its client, until a callback closes that. */
static _Thread_local hf_client *serving;

static void drop_callback(struct hfi_hold *hold)
{
    if (!hold->on_lost)
        return;
    hold->on_lost = NULL;
    hold->client->callback_count--;
    hfi_schedule_remove(&hold->client->notifier, &hold->alarm);
}

static void end_call(hf_client *client)
{
    hfi_hold_unref(client->calling);
    client->calling = NULL;
    pthread_cond_broadcast(&client->callback_done);
}

/* The first callback that is due by `when`, or NULL. A renewal leaves its hold's alarm at the old
 * deadline, so such alarms are moved on here. */
static struct hfi_hold *first_due(hf_client *client, hfi_time when)
{
    for (struct hfi_task *task;
         (task = hfi_schedule_first(&client->notifier)) && task->due <= when;) {
        struct hfi_hold *hold = HFI_TASK_OWNER(task, struct hfi_hold, alarm);
        if (hold->lost || hold->lease.deadline <= task->due)
            return hold;
        hfi_schedule_set(&client->notifier, task, hold->lease.deadline);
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
        if (!hold || hfi_still_held(hold, now)) {
            hfi_schedule_sleep(&client->notifier, &client->mutex, HFI_NEVER);
            continue;
        }

        hf_lost_fn on_lost = hold->on_lost;
        void *on_lost_arg = hold->on_lost_arg;
        hf_hold value = hfi_hold_value(hold);
        drop_callback(hold);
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

hf_status hfi_notifier_reserve(hf_client *client)
{
    hf_status status = hfi_schedule_prepare(&client->notifier, client->callback_count + 1,
                                            "callback", run, client);
    if (status == HF_OK)
        client->callback_count++;
    return status;
}

void hfi_notifier_unreserve(hf_client *client)
{
    client->callback_count--;
}

void hfi_notifier_watch(struct hfi_hold *hold, hf_lost_fn on_lost, void *arg)
{
    hold->on_lost = on_lost;
    hold->on_lost_arg = arg;
    if (!on_lost)
        return;
    hold->client->callback_count++;
    hfi_schedule_set(&hold->client->notifier, &hold->alarm, hold->lease.deadline);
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
    for (const struct hfi_hold *link = hold; link && link->client->calling == link && !deadlock;
         link = link->client->awaited)
        deadlock = link->client == serving;
    serving->awaited = deadlock ? NULL : hold;
    hfi_process_unlock();
    return !deadlock;
}

void hfi_notifier_forget(struct hfi_hold *hold)
{
    hf_client *client = hold->client;
    drop_callback(hold);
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
    int64_t ms = next ? (next->alarm.due - now) / HFI_MS : HF_LEASE_MIN_MS;
    pthread_mutex_unlock(&serving->mutex);
    return hfi_max(0, ms - SLACK_MARGIN_MS);
}

bool hfi_notifier_is_calling(const struct hfi_hold *hold)
{
    return serving == hold->client && hold->client->calling == hold;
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
