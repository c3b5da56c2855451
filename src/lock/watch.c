/* <holdfast/watch.h>. A blocking watch is a small event loop. */
#include <holdfast/watch.h>
#include <poll.h>

#include "base/text.h"
#include "lock/events.h"
#include "lock/watcher.h"

hf_status hf_watch_start(hf_events *events, const char *name, void *tag, hf_request *request)
{
    if (request)
        *request = (hf_request){0};
    hf_status status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = hfi_events_enter(events);
    if (status != HF_OK)
        return status;
    hf_client *client = events->client;
    uint64_t serial;
    status = hfi_watcher_add(events, name, tag, &serial);
    if (status == HF_OK && request)
        *request = (hf_request){client, serial};
    pthread_mutex_unlock(&client->mutex);
    return status;
}

/* Fails as hfi_call_check() does. */
static hf_status await_event(hf_events *events, const struct hfi_call *call, const hf_event **event)
{
    hf_status status = hfi_call_check(call);
    while (status == HF_OK && !(*event = hf_events_next(events)))
        status = hfi_wait_fd(hf_events_fd(events), POLLIN, call);
    return status;
}

static hf_status follow(hf_events *events, const char *name, int64_t wait_ms, hf_cancel *cancel,
                        hf_watch_fn visit, void *arg)
{
    hf_client *client = events->client;
    bool once = wait_ms <= 0; /* it ends with its look, which has a timeout= of its own */
    struct hfi_call call = {once ? HFI_NEVER : hfi_after(hfi_now(), wait_ms), .cancel = cancel};
    hf_status at_the_end = HF_UNAVAILABLE;
    char why[HFI_MESSAGE_SIZE];
    hfi_set_error("%s: timed out", client->url->shown);
    hfi_save_error(why);

    const hf_event *event = NULL;
    hf_status status;
    while ((status = await_event(events, &call, &event)) == HF_OK) {
        if (event->kind == HF_EVENT_WATCH_ENDED)
            return hfi_fail(event->status, "%s", event->message);
        at_the_end = event->lock ? hfi_fail(HF_BUSY, "the time to watch '%s' is over", name)
                                 : hfi_fail(event->status, "%s", event->message);
        hfi_save_error(why);
        if (visit(event->status, event->lock, arg) != 0)
            return HF_OK;
        if (hfi_client_check_process(client) != HF_OK) /* the callback may have forked */
            return HF_INVALID;
        if (once)
            break;
    }
    return status == HF_CANCELLED ? status : hfi_fail(at_the_end, "%s", why);
}

hf_status hf_watch(hf_client *client, const char *name, int64_t wait_ms, hf_cancel *cancel,
                   hf_watch_fn visit, void *arg)
{
    if (!visit)
        return hfi_fail(HF_INVALID, "hf_watch: the callback is NULL");
    hf_events *events;
    hf_status status = hf_events_new(client, &events);
    if (status == HF_OK)
        status = hf_watch_start(events, name, NULL, NULL);
    if (status == HF_OK)
        status = follow(events, name, wait_ms, cancel, visit, arg);
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    hf_events_free(events);
    return hfi_fail(status, "%s", message);
}
