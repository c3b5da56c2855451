/* Taking tasks and ending their deliveries, which the core does as it locks and unlocks. */
#include <stdlib.h>

#include "data/task.h"
#include "lock/events.h"
#include "lock/unlock.h"

enum { DEFAULT_ATTEMPTS = 5, DEFAULT_RETRY_DELAY_MS = 1000 };

static hf_status prepare(struct hfi_lock_call *call, hf_client *client, const char *queue,
                         int64_t wait_ms, const hf_task_options *theirs)
{
    hf_task_options options = HF_TASK_OPTIONS_INIT;
    hf_status status = hfi_task_check_queue(client, queue);
    if (status == HF_OK)
        status =
            hfi_copy_options(&options, theirs, offsetof(hf_task_options, cancel) + sizeof(void *));
    if (status == HF_OK && (options.attempts < 0 || options.attempts > INT32_MAX))
        status = hfi_fail(HF_INVALID, "the attempts must be from 1 to %d", INT32_MAX);
    if (status == HF_OK)
        status = hfi_task_check_delay("retry delay", options.retry_delay_ms);
    if (status != HF_OK)
        return status;

    hf_lock_options hold = {sizeof hold,
                            HF_SHARED,
                            .lease_ms = options.lease_ms,
                            .max_hold_ms = options.max_hold_ms,
                            .owner = HF_OWNER_UNIQUE,
                            .label = options.label,
                            .on_lost = options.on_lost,
                            .on_lost_arg = options.on_lost_arg,
                            .cancel = options.cancel};
    status = hfi_lock_call_init(call, client, wait_ms, &hold);
    call->task = (struct hfi_task_terms){
        .retry_delay_ms = options.retry_delay_ms ? options.retry_delay_ms : DEFAULT_RETRY_DELAY_MS,
        .attempts = options.attempts ? (int32_t)options.attempts : DEFAULT_ATTEMPTS,
        .drain = options.drain != 0};
    return status;
}

hf_status hf_task_take(hf_client *client, const char *queue, int64_t wait_ms,
                       const hf_task_options *options, hf_task **task)
{
    if (!task)
        return hfi_fail(HF_INVALID, "hf_task_take: the place for the task is NULL");
    *task = NULL;
    struct hfi_lock_call call;
    hf_status status = prepare(&call, client, queue, wait_ms, options);
    if (status == HF_OK)
        status = hfi_lock(&call, queue, &(hf_hold){0});
    if (status == HF_OK)
        *task = call.delivered;
    return status;
}

hf_status hf_task_take_start(hf_events *events, const char *queue, int64_t wait_ms,
                             const hf_task_options *options, void *tag, hf_request *request)
{
    if (request)
        *request = (hf_request){0};
    hf_status status = hfi_events_enter(events);
    if (status != HF_OK)
        return status;
    hf_client *client = events->client;
    struct hfi_lock_call call;
    status = prepare(&call, client, queue, wait_ms, options);
    if (status == HF_OK)
        status = hfi_events_start_wait(events, queue, &call, tag, request);
    pthread_mutex_unlock(&client->mutex);
    return status;
}

void hf_task_free(hf_task *task)
{
    free(task);
}

static const struct hfi_ending finished = {HFI_TASK_FINISHED, NULL};
static const struct hfi_ending put_back = {HFI_TASK_PUT_BACK, NULL};

hf_status hf_task_finish(hf_hold hold)
{
    return hfi_unlock(hold, &finished);
}

hf_status hf_task_fail(hf_hold hold, const char *reason)
{
    return hfi_unlock(hold, &(struct hfi_ending){HFI_TASK_FAILED, reason});
}

hf_status hf_task_put_back(hf_hold hold)
{
    return hfi_unlock(hold, &put_back);
}

hf_status hf_task_finish_start(hf_events *events, hf_hold hold, void *tag)
{
    return hfi_events_start_unlock(events, hold, &finished, tag);
}

hf_status hf_task_fail_start(hf_events *events, hf_hold hold, const char *reason, void *tag)
{
    return hfi_events_start_unlock(events, hold, &(struct hfi_ending){HFI_TASK_FAILED, reason},
                                   tag);
}

hf_status hf_task_put_back_start(hf_events *events, hf_hold hold, void *tag)
{
    return hfi_events_start_unlock(events, hold, &put_back, tag);
}
