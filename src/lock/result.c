#include "lock/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void hfi_result_set_message(struct hfi_result *result, char *message)
{
    free(result->message);
    result->message = message;
}

void hfi_result_say(struct hfi_result *result, const char *format, ...)
{
    char *message;
    va_list args;
    va_start(args, format);
    if (vasprintf(&message, format, args) < 0)
        message = NULL;
    va_end(args);
    hfi_result_set_message(result, message);
}

void hfi_result_deliver(hf_client *client, struct hfi_result *result, hf_status status)
{
    result->status = status;
    if (result->is_notice) {
        hfi_notice_post((struct hfi_notice *)result);
        return;
    }
    struct hfi_sleeper *sleeper = (struct hfi_sleeper *)result;
    struct hfi_wakeup wakeup = hfi_unpark_begin(&sleeper->parker);
    sleeper->done = true;
    hfi_unpark_end(wakeup, client->wakeups);
}

bool hfi_sleeper_wait(struct hfi_sleeper *sleeper, hf_client *client, hfi_time until)
{
    if (!sleeper->done) {
        /* A crowd that is woken together would otherwise queue for the mutex again. */
        hfi_park_and_unlock(&sleeper->parker, &client->mutex, until);
        if (sleeper->done)
            return true;
        pthread_mutex_lock(&client->mutex);
        if (!sleeper->done)
            return false;
    }
    pthread_mutex_unlock(&client->mutex);
    return true;
}

hf_status hfi_result_return(struct hfi_result *result)
{
    if (result->status != HF_OK)
        hfi_set_error("%s", result->message ? result->message : hf_status_text(result->status));
    hfi_result_set_message(result, NULL);
    return result->status;
}

struct hfi_notice *hfi_notice_new(hf_events *events, hf_event_kind kind, void *tag)
{
    struct hfi_notice *notice = malloc(sizeof *notice);
    if (notice)
        hfi_notice_init(notice, events, kind, tag);
    return notice;
}

void hfi_notice_init(struct hfi_notice *notice, hf_events *events, hf_event_kind kind, void *tag)
{
    *notice = (struct hfi_notice){{.is_notice = true}, events, tag, .kind = kind};
    events->refs++;
}

void hfi_notice_post(struct hfi_notice *notice)
{
    hf_events *events = notice->events;
    hfi_heap_remove(&notice->node);
    if (events->timerfd >= 0) {
        hfi_heap_put(&events->queue, &notice->node, ++events->posted);
        hfi_events_arm(events, 0);
    } else if (!notice->hold) {
        hfi_notice_free(notice);
    }
}

struct hfi_notice *hfi_notice_take(hf_events *events)
{
    struct hfi_heap_node *node = events->queue.first;
    if (!node)
        return NULL;
    hfi_heap_remove(node);
    return HFI_CONTAINER(node, struct hfi_notice, node);
}

void hfi_notice_detach(struct hfi_notice *notice)
{
    if (notice->hold)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the notice is in the list */
        LL_DELETE2(notice->hold->notices, notice, next_of_hold);
    notice->hold = NULL;
}

void hfi_notice_free(struct hfi_notice *notice)
{
    hfi_heap_remove(&notice->node);
    hfi_notice_detach(notice);
    hfi_events_unref(notice->events);
    free(notice->result.message);
    free(notice);
}

void hfi_events_arm(hf_events *events, hfi_time when)
{
    if (events->readable_at != when)
        hfi_timerfd_set(events->timerfd, when);
    events->readable_at = when;
}

void hfi_events_unref(hf_events *events)
{
    if (--events->refs == 0)
        free(events);
}
