/* Looking at a task queue, and dealing with its dead tasks. */
#include <string.h>

#include "data/task.h"

hf_status hf_task_count(hf_client *client, const char *queue, int64_t counts[HF_TASK_STATES])
{
    if (!counts)
        return hfi_fail(HF_INVALID, "hf_task_count: the place for the counts is NULL");
    memset(counts, 0, HF_TASK_STATES * sizeof *counts);
    hf_status status = hfi_task_check_queue(client, queue);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    return hfi_client_finish(client, HFI_ASK_STORE(client, &call, tasks->count, queue, counts));
}

hf_status hf_task_list(hf_client *client, const char *queue, hf_task_state state, hf_task_fn visit,
                       void *arg)
{
    hf_status status = hfi_task_check_queue(client, queue);
    if (status != HF_OK)
        return status;
    if ((unsigned)state >= HF_TASK_STATES)
        return hfi_fail(HF_INVALID, "%d is not a state of a task", (int)state);
    if (!visit)
        return hfi_fail(HF_INVALID, "the callback is NULL");
    struct hfi_store *store = client->store;
    return hfi_client_finish(client, store->ops->tasks->list(store, queue, state, visit, arg));
}

static hf_status mend(hf_client *client, const char *queue, const char *id,
                      enum hfi_dead_action action, int64_t *count)
{
    int64_t unwanted;
    count = count ? count : &unwanted;
    *count = 0;
    hf_status status = hfi_task_check_queue(client, queue);
    if (status == HF_OK && id)
        status = hfi_check_name("task's id", id);
    if (status != HF_OK)
        return status;
    status = client->store->ops->tasks->mend(client->store, queue, id, action, count);
    if (status == HF_OK && id && *count == 0)
        status = hfi_fail(HF_NOT_FOUND, "the queue '%s' has no dead task '%s'", queue, id);
    else if (status == HF_IN_DOUBT)
        hfi_set_error("%s; the change to '%s' may have applied", hf_last_error(), queue);
    return hfi_client_finish(client, status);
}

hf_status hf_task_retry(hf_client *client, const char *queue, const char *id, int64_t *count)
{
    return mend(client, queue, id, HFI_DEAD_RETRY, count);
}

hf_status hf_task_discard(hf_client *client, const char *queue, const char *id, int64_t *count)
{
    return mend(client, queue, id, HFI_DEAD_DISCARD, count);
}
