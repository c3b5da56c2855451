#include "store/task.h"

#include <stdlib.h>
#include <string.h>

/* The id and the value follow the struct, in one block. */
hf_status hfi_task_deliver(struct hfi_claim *claim, int64_t number, int64_t attempt, const char *id,
                           size_t id_size, const void *data, size_t size)
{
    if (number <= 0 || attempt <= 0 || id_size == 0 || id_size > HF_NAME_MAX || size > HF_VALUE_MAX)
        return hfi_fail(HF_INVALID, "the queue '%s' has a task that is not holdfast's",
                        claim->name);
    hf_task *task = malloc(sizeof *task + size + 1 + id_size + 1);
    if (!task)
        return hfi_no_memory();
    char *own_data = (char *)(task + 1);
    char *own_id = own_data + size + 1;
    if (size > 0)
        memcpy(own_data, data, size);
    own_data[size] = '\0';
    memcpy(own_id, id, id_size);
    own_id[id_size] = '\0';
    *task = (hf_task){.id = own_id, .data = own_data, .size = size, .attempt = attempt};

    struct hfi_delivery *delivery = claim->delivery;
    free(delivery->task); /* from a grant that came too late to use */
    delivery->task = task;
    delivery->number = number;
    delivery->attempt = attempt;
    return HF_OK;
}
