#include "lock/timers.h"

void hfi_timer_set(hf_client *client, struct hfi_timer *timer, hfi_time due)
{
    if (due == HFI_NEVER) {
        hfi_timer_stop(timer);
        return;
    }
    hfi_heap_put(&client->scheduler.heap, &timer->node, due);
    if (!client->firing && hfi_schedule_try_start(&client->scheduler))
        hfi_schedule_wake(&client->scheduler, due);
}

void hfi_timers_fire(hf_client *client, hfi_time now)
{
    struct hfi_heap *heap = &client->scheduler.heap;
    client->firing = true;
    while (heap->first && heap->first->key <= now) {
        struct hfi_timer *timer = HFI_CONTAINER(heap->first, struct hfi_timer, node);
        hfi_timer_stop(timer);
        timer->fire(timer, now);
    }
    client->firing = false;
    if (heap->first && hfi_schedule_try_start(&client->scheduler))
        hfi_schedule_wake(&client->scheduler, heap->first->key);
}

static void *run(void *arg)
{
    hf_client *client = arg;
    pthread_mutex_lock(&client->mutex);
    while (!client->scheduler.stopping) {
        hfi_timers_fire(client, hfi_now());
        hfi_schedule_sleep(&client->scheduler, &client->mutex);
    }
    pthread_mutex_unlock(&client->mutex);
    return NULL;
}

void hfi_timers_init(hf_client *client)
{
    client->scheduler = (struct hfi_schedule){.name = "scheduler", .run = run, .arg = client};
}

void hfi_timers_stop(hf_client *client)
{
    hfi_schedule_stop(&client->scheduler, &client->mutex);
}
