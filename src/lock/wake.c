#include "lock/wake.h"

#include "lock/acquire.h"
#include "lock/timers.h"
#include "lock/waiter.h"
#include "lock/watches.h"

enum { CANCEL_LOOK_MS = 25 };

static void wake(struct hfi_waiter *waiter, enum hfi_wake how, int64_t token)
{
    if (!waiter->claim)
        return;
    /* A message tells of one seat, and another may have been broken. */
    hfi_wait_woken(&waiter->wait, how, waiter->options.permits > 1 ? 0 : token);
    hfi_waiter_nudge(waiter);
}

void hfi_wake_claim(struct hfi_store *store, const char *claim_id, int64_t token)
{
    hf_client *client = store->client;
    pthread_mutex_lock(&client->mutex);
    struct hfi_waiter *waiter = hfi_waiter_of_claim(client, claim_id);
    if (waiter) {
        hfi_timers_defer(client);
        wake(waiter, HFI_WOKEN, token);
        hfi_timers_fire(client, hfi_now());
    }
    pthread_mutex_unlock(&client->mutex);
}

static void wake_entry(const struct hfi_entry *entry)
{
    for (struct hfi_waiter *it = entry ? entry->claiming : NULL; it; it = it->next)
        wake(it, HFI_WOKEN, 0);
}

void hfi_wake_waiters(struct hfi_store *store, const char *name)
{
    hf_client *client = store->client;
    pthread_mutex_lock(&client->mutex);
    if (name) {
        wake_entry(hfi_entry_find(client, name, false));
        wake_entry(hfi_entry_find(client, name, true));
    } else {
        /* They make no herd: a crowd is polled, a batch at a time. */
        HFI_TABLE_EACH (&client->waiters, struct hfi_waiter, it)
            wake(it, HFI_WOKEN_WITH_ALL, 0);
    }
    pthread_mutex_unlock(&client->mutex);
}

void hfi_cancel_waiter(struct hfi_waiter *waiter)
{
    waiter->cancelled = true;
    hfi_acquire_step(waiter, hfi_now());
}

static void look_at_cancels(struct hfi_timer *timer, hfi_time now)
{
    hf_client *client = HFI_CONTAINER(timer, hf_client, cancels.timer);
    if (client->cancels.waiters == 0)
        return;
    hfi_timer_set(client, timer, hfi_after(now, CANCEL_LOOK_MS));
    uint64_t fired = hfi_cancels_fired();
    if (fired == client->cancels.fired)
        return;
    client->cancels.fired = fired;
    HFI_TABLE_EACH (&client->waiters, struct hfi_waiter, waiter)
        if (waiter->result->is_notice && hfi_cancelled(waiter->options.cancel))
            hfi_waiter_nudge(waiter);
}

void hfi_watch_cancels(hf_client *client)
{
    client->cancels.waiters++;
    client->cancels.timer.fire = look_at_cancels;
    if (!client->cancels.timer.node.heap)
        hfi_timer_set(client, &client->cancels.timer, hfi_after(hfi_now(), CANCEL_LOOK_MS));
}

void hfi_shut_down(hf_client *client)
{
    hf_cancel_fire(client->shutdown);
    hfi_watches_cancel(client, NULL);
    hfi_timers_defer(client);
    HFI_TABLE_EACH (&client->waiters, struct hfi_waiter, waiter)
        hfi_waiter_nudge(waiter);
    hfi_timers_fire(client, hfi_now());
}

void hf_shutdown(hf_client *client)
{
    if (!client || hfi_client_check_process(client) != HF_OK)
        return;
    pthread_mutex_lock(&client->mutex);
    if (client->opening)
        hfi_shut_down(client);
    pthread_mutex_unlock(&client->mutex);
}
