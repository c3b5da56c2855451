/* What the calls of <holdfast/task.h> share. */
#ifndef HOLDFAST_DATA_TASK_H
#define HOLDFAST_DATA_TASK_H

#include "base/text.h"
#include "lock/client.h"

static inline hf_status hfi_task_check_queue(const hf_client *client, const char *queue)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_client_check_tasks(client);
    return status == HF_OK ? hfi_check_name("queue's name", queue) : status;
}

static inline hf_status hfi_task_check_delay(const char *what, int64_t ms)
{
    if (ms < 0 || ms > HF_TASK_DELAY_MAX_MS)
        return hfi_fail(HF_INVALID, "the %s must be from 0 to 3650d", what);
    return HF_OK;
}

#endif
