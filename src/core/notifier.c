#include "core/notifier.h"

#include "core/loss.h"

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

static void *run(void *arg)
{
    hf_client *client = serving = arg;
    pthread_mutex_lock(&client->mutex);
    while (!client->notifier.stopping) {
        struct hfi_task *task = hfi_schedule_first(&client->notifier);
        hfi_time now = hfi_now();
        if (!task || task->due > now) {
            hfi_schedule_sleep(&client->notifier, &client->mutex, HFI_NEVER);
            continue;
        }
        struct hfi_hold *hold = HFI_TASK_OWNER(task, struct hfi_hold, alarm);
        if (hfi_still_held(hold, now)) {
            hfi_schedule_set(&client->notifier, task, hold->lease.deadline);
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

void hfi_notifier_forget(struct hfi_hold *hold)
{
    hf_client *client = hold->client;
    drop_callback(hold);
    while (client->calling == hold && serving != client)
        pthread_cond_wait(&client->callback_done, &client->mutex);
}

bool hfi_notifier_is_calling(const struct hfi_hold *hold)
{
    return serving == hold->client && hold->client->calling == hold;
}

void hfi_notifier_stop(hf_client *client)
{
    hfi_schedule_stop(&client->notifier, &client->mutex);
    if (serving != client)
        return;
    serving = NULL;
    pthread_mutex_lock(&client->mutex);
    end_call(client);
    pthread_mutex_unlock(&client->mutex);
}
