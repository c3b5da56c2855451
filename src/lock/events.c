/* <holdfast/async.h>. A request here is a waiter that is delegated from the start. */
#include "lock/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lock/acquire.h"
#include "lock/hold.h"
#include "lock/loss.h"
#include "lock/unlock.h"
#include "lock/wake.h"
#include "lock/watches.h"

hf_status hf_events_new(hf_client *client, hf_events **events)
{
    if (!events)
        return hfi_fail(HF_INVALID, "hf_events_new: the place for the events is NULL");
    *events = NULL;
    hf_status status = hfi_client_check(client);
    if (status != HF_OK)
        return status;
    pthread_mutex_lock(&client->mutex);
    uint64_t opening = client->opening;
    status = hfi_schedule_start(&client->scheduler);
    pthread_mutex_unlock(&client->mutex);
    if (status != HF_OK)
        return status;

    int timerfd = hfi_timerfd_new();
    if (timerfd < 0)
        return hfi_fail(HF_NO_MEMORY, "cannot make a timer: %m");
    *events = malloc(sizeof **events);
    if (!*events) {
        close(timerfd);
        return hfi_no_memory();
    }
    **events =
        (hf_events){client, opening, .refs = 1, .timerfd = timerfd, .readable_at = HFI_NEVER};
    return HF_OK;
}

int hf_events_fd(hf_events *events)
{
    return events ? events->timerfd : -1;
}

/* On HF_OK the client's mutex is locked. */
static hf_status enter(hf_events *events)
{
    if (!events)
        return hfi_fail(HF_INVALID, "the events are NULL");
    hf_status status = hfi_client_check_process(events->client);
    if (status == HF_OK)
        pthread_mutex_lock(&events->client->mutex);
    return status;
}

hf_status hfi_events_enter(hf_events *events)
{
    hf_status status = enter(events);
    if (status != HF_OK)
        return status;
    hf_client *client = events->client;
    status = events->opening == client->opening
                 ? hfi_client_check(client)
                 : hfi_fail(HF_INVALID, "the client of these events has been closed");
    if (status == HF_OK && events->pending >= HF_PENDING_MAX)
        status = hfi_fail(HF_NO_MEMORY,
                          "%d locks or tasks are pending, which is the limit; read some events",
                          HF_PENDING_MAX);
    if (status != HF_OK)
        pthread_mutex_unlock(&client->mutex);
    return status;
}

hf_status hfi_events_start_wait(hf_events *events, const char *name, struct hfi_lock_call *call,
                                void *tag, hf_request *request)
{
    hf_client *client = events->client;
    hf_event_kind kind = call->task.attempts > 0 ? HF_EVENT_TASK : HF_EVENT_LOCK;
    if (call->options.owner == HF_OWNER_THREAD)
        call->options.owner = HF_OWNER_UNIQUE;
    const char *label = call->options.label;
    size_t label_size = label == client->program ? 0 : strlen(label) + 1;
    struct hfi_waiter *waiter = malloc(sizeof *waiter + label_size);
    struct hfi_notice *notice = waiter ? hfi_notice_new(events, kind, tag) : NULL;
    if (!notice) {
        free(waiter);
        return hfi_no_memory();
    }
    *waiter = hfi_lock_call_waiter(call);
    if (label_size)
        waiter->options.label = memcpy(waiter + 1, label, label_size);
    waiter->result = &notice->result;
    waiter->delegated = true;
    events->pending++;
    if (call->options.cancel)
        hfi_watch_cancels(client);
    uint64_t serial = hfi_acquire_start(waiter, name, NULL);
    /* Another thread may read the event as soon as the mutex is unlocked. */
    if (request)
        *request = (hf_request){client, serial};
    return HF_OK;
}

hf_status hf_lock_start(hf_events *events, const char *name, int64_t wait_ms,
                        const hf_lock_options *options, void *tag, hf_request *request)
{
    if (request)
        *request = (hf_request){0};
    hf_status status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = hfi_events_enter(events);
    if (status != HF_OK)
        return status;
    hf_client *client = events->client;
    struct hfi_lock_call call;
    status = hfi_lock_call_init(&call, client, wait_ms, options);
    if (status == HF_OK)
        status = hfi_events_start_wait(events, name, &call, tag, request);
    pthread_mutex_unlock(&client->mutex);
    return status;
}

hf_status hf_request_cancel(hf_request request)
{
    hf_client *client = request.private_client;
    bool found = false;
    if (client) {
        hf_status status = hfi_client_check_process(client);
        if (status != HF_OK)
            return status;
        pthread_mutex_lock(&client->mutex);
        struct hfi_waiter *waiter =
            (struct hfi_waiter *)hfi_table_find(&client->waiters, request.private_serial, NULL);
        if (waiter)
            hfi_cancel_waiter(waiter);
        found = waiter || hfi_watch_cancel(client, request.private_serial);
        pthread_mutex_unlock(&client->mutex);
    }
    return found ? HF_OK : hfi_fail(HF_NOT_FOUND, "the request has ended, or was never started");
}

hf_status hfi_events_start_unlock(hf_events *events, hf_hold hold, const struct hfi_ending *ending,
                                  void *tag)
{
    if (!events)
        return hfi_fail(HF_INVALID, "the events are NULL");
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    hf_client *client = hold.private_client;
    if (events->client != client || events->opening != client->opening)
        status = hfi_fail(HF_INVALID, "the hold and the events belong to different clients");
    if (status == HF_OK)
        status = hfi_unlock_check(found, ending);
    struct hfi_notice *notice =
        status == HF_OK ? hfi_notice_new(events, HF_EVENT_UNLOCK, tag) : NULL;
    if (notice) {
        notice->result.hold = hold;
        hfi_unlock_start(found, ending, notice);
    } else if (status == HF_OK) {
        status = hfi_no_memory();
    }
    pthread_mutex_unlock(&client->mutex);
    return status;
}

hf_status hf_unlock_start(hf_events *events, hf_hold hold, void *tag)
{
    return hfi_events_start_unlock(events, hold, NULL, tag);
}

/* Loses the holds whose deadlines have passed, since no other thread may be able to. A renewal
 * leaves a notice at the old deadline, so such ones are moved on. */
static void check_deadlines(hf_events *events, hfi_time now)
{
    while (hfi_heap_least(&events->deadlines) <= now) {
        struct hfi_notice *notice = HFI_CONTAINER(events->deadlines.first, struct hfi_notice, node);
        struct hfi_own_claim *claim = notice->hold->claim;
        if (hfi_still_held(claim, now))
            hfi_heap_put(&events->deadlines, &notice->node, claim->lease.deadline);
    }
}

/* Unlocks a grant that the program will never see. */
static void give_back(struct hfi_notice *notice)
{
    struct hfi_hold *hold = notice->hold;
    hfi_notice_detach(notice);
    hfi_unlock_start(hold, NULL, NULL);
}

static void read_lock(struct hfi_notice *notice, hfi_time now)
{
    struct hfi_result *result = &notice->result;
    struct hfi_own_claim *claim = notice->hold ? notice->hold->claim : NULL;
    if (claim && hfi_still_held(claim, now)) {
        notice->read = true;
        hfi_heap_put(&notice->events->deadlines, &notice->node, claim->lease.deadline);
    } else if (claim) {
        result->status = hfi_say_lost(claim, result);
        give_back(notice);
    }
    if (result->status != HF_OK)
        result->hold = (hf_hold){0};
}

static const hf_event *read_event(struct hfi_notice *notice, hfi_time now)
{
    hf_events *events = notice->events;
    if (notice->kind == HF_EVENT_WATCH) {
        events->current = hfi_watch_read(notice);
        return &events->current;
    }
    struct hfi_result *result = &notice->result;
    bool may_grant = notice->kind == HF_EVENT_LOCK || notice->kind == HF_EVENT_TASK;
    events->pending -=
        may_grant || notice->kind == HF_EVENT_TASK_ADDED || notice->kind == HF_EVENT_WATCH_ENDED;
    if (may_grant)
        read_lock(notice, now);
    else if (notice->kind == HF_EVENT_LOST)
        result->status = hfi_say_lost(notice->hold->claim, result);

    *events->message = '\0';
    if (result->status != HF_OK)
        snprintf(events->message, sizeof events->message, "%s",
                 result->message ? result->message : hf_status_text(result->status));
    events->current = (hf_event){notice->kind, result->status, notice->tag, result->hold,
                                 .message = events->message};
    if (notice->kind == HF_EVENT_TASK && notice->hold)
        events->current.task = hfi_delivery_hand_over(notice->hold);
    if (!notice->hold)
        hfi_notice_free(notice);
    return &events->current;
}

const hf_event *hf_events_next(hf_events *events)
{
    if (enter(events) != HF_OK)
        return NULL;
    hf_client *client = events->client;
    hfi_time now = hfi_now();
    check_deadlines(events, now);
    struct hfi_notice *notice = hfi_notice_take(events);
    const hf_event *event = notice ? read_event(notice, now) : NULL;
    if (!event)
        hfi_events_arm(events, hfi_heap_least(&events->deadlines));
    pthread_mutex_unlock(&client->mutex);
    return event;
}

static void cancel_pending(hf_events *events)
{
    HFI_TABLE_EACH (&events->client->waiters, struct hfi_waiter, waiter) {
        if (waiter->result->is_notice && ((struct hfi_notice *)waiter->result)->events == events)
            hfi_cancel_waiter(waiter);
    }
    hfi_watches_cancel(events->client, events);
}

void hf_events_free(hf_events *events)
{
    /* A forked child leaves its copy alone, as it does the client. */
    if (!events || enter(events) != HF_OK)
        return;
    hf_client *client = events->client;
    if (events->opening == client->opening)
        cancel_pending(events);
    for (struct hfi_notice *notice; (notice = hfi_notice_take(events));) {
        if (notice->hold && !notice->read)
            give_back(notice);
        if (!notice->hold)
            hfi_notice_free(notice);
    }
    hfi_snapshot_assign(&events->snapshot, NULL);
    close(events->timerfd);
    events->timerfd = -1;
    hfi_events_unref(events);
    pthread_mutex_unlock(&client->mutex);
}
