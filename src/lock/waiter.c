#include "lock/waiter.h"

#include <stdlib.h>

#include "lock/monitor.h"
#include "lock/timers.h"

bool hfi_waiter_attach(struct hfi_waiter *waiter, const char *name, struct hfi_thread *thread)
{
    hf_client *client = waiter->client;
    waiter->entry = hfi_entry_get(client, name, waiter->task.attempts > 0);
    if (!waiter->entry || waiter->options.owner == HF_OWNER_UNIQUE)
        return waiter->entry;
    waiter->owner =
        hfi_owner_get(client, (struct hfi_owner_id){waiter->options.owner, thread, waiter->entry});
    if (waiter->owner)
        DL_APPEND2(waiter->owner->waiters, waiter, owner_prev, owner_next);
    return waiter->owner;
}

void hfi_waiter_move(struct hfi_waiter *waiter, struct hfi_waiter **list)
{
    if (waiter->list == list)
        return;
    if (waiter->list)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the waiter is in the list */
        DL_DELETE(*waiter->list, waiter);
    if (list)
        DL_APPEND(*list, waiter);
    waiter->list = list;
}

void hfi_waiter_sort_in_owner(struct hfi_waiter *waiter)
{
    struct hfi_owner *owner = waiter->owner;
    if (!owner)
        return;
    DL_DELETE2(owner->waiters, waiter, owner_prev, owner_next);
    if (waiter->claim)
        DL_PREPEND2(owner->waiters, waiter, owner_prev, owner_next);
    else
        DL_APPEND2(owner->waiters, waiter, owner_prev, owner_next);
}

void hfi_waiter_step_at(struct hfi_waiter *waiter, hfi_time when)
{
    if (waiter->delegated)
        hfi_timer_set(waiter->client, &waiter->timer, when);
    else
        waiter->timer.node.key = when;
}

void hfi_waiter_nudge(struct hfi_waiter *waiter)
{
    hfi_waiter_step_at(waiter, 0);
    if (!waiter->delegated)
        hfi_unpark(&((struct hfi_sleeper *)waiter->result)->parker);
}

void hfi_waiter_finish(struct hfi_waiter *waiter, hf_status status, hfi_time now)
{
    hf_client *client = waiter->client;
    struct hfi_result *result = waiter->result;
    bool for_task = waiter->task.attempts > 0;
    if (status == HF_BUSY && for_task)
        hfi_result_say(result, "no task of '%s' is ready", waiter->entry->name);
    else if (status == HF_NOT_FOUND && for_task)
        hfi_result_say(result, "no task of '%s' is ready, delayed or running", waiter->entry->name);
    else if (status == HF_BUSY)
        hfi_result_say(result, "the lock '%s' is busy", waiter->entry->name);
    else if (status == HF_CANCELLED)
        hfi_result_say(result, "the wait for '%s' was cancelled", waiter->entry->name);

    hfi_timer_stop(&waiter->timer);
    hfi_waiter_move(waiter, NULL);
    if (waiter->serial.key) {
        hfi_table_remove(&client->waiters, &waiter->serial);
        client->info.waits += waiter->waited;
        hfi_histogram_add(&client->info.wait_time, now - waiter->wait.started);
    }
    if (waiter->owner) {
        DL_DELETE2(waiter->owner->waiters, waiter, owner_prev, owner_next);
        hfi_owner_put(client, waiter->owner);
    }
    if (waiter->entry) {
        hfi_queue_advance(waiter->entry);
        hfi_entry_put(client, waiter->entry);
    }
    if (result->is_notice) {
        client->cancels.waiters -= waiter->options.cancel != NULL;
        free(waiter);
    }
    hfi_result_deliver(client, result, status);
}

void hfi_queue_advance(struct hfi_entry *entry)
{
    if (!entry->leader && entry->queue)
        hfi_waiter_nudge(entry->queue);
}

void hfi_queue_unblock(struct hfi_own_claim *claim)
{
    if (claim->entry->leader != claim)
        return;
    claim->entry->leader = NULL;
    for (struct hfi_waiter *waiter = claim->entry->blocked; waiter; waiter = waiter->next)
        if (waiter->options.mode == HF_EXCLUSIVE && !hfi_wait_is_try(&waiter->wait))
            hfi_waiter_nudge(waiter);
    hfi_queue_advance(claim->entry);
}
