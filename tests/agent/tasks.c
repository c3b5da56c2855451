#include "tasks.h"

#include <holdfast/task.h>

#include "agent.h"

static const char *queue(void)
{
    return text("queue") ? text("queue") : "q";
}

static hf_status add(const hf_connection *inside)
{
    hf_task_add_options options = HF_TASK_ADD_OPTIONS_INIT;
    options.id = text("id");
    options.delay_ms = number("delay");
    const char *value = text("value");
    size_t size = json_string_length(json_object_get(request, "value"));
    return inside ? hf_task_add_in(client, *inside, queue(), value, size, &options, NULL)
                  : hf_task_add(client, queue(), value, size, &options, NULL);
}

hf_status task_add(void)
{
    return add(NULL);
}

hf_status task_add_in(hf_connection connection)
{
    return add(&connection);
}

hf_status task_take(hf_hold *hold)
{
    hf_task_options options = HF_TASK_OPTIONS_INIT;
    options.lease_ms = number("lease");
    options.attempts = number("attempts");
    options.drain = flag("drain");
    options.cancel = cancel;
    hf_task *task;
    hf_status status = hf_task_take(client, queue(), number("wait"), &options, &task);
    if (status == HF_OK) {
        *hold = task->hold;
        json_object_set_new(reply, "id", json_string(task->id));
        json_object_set_new(reply, "value", json_stringn(task->data, task->size));
        answer("attempt", task->attempt);
        answer("token", hf_token(task->hold));
    }
    hf_task_free(task);
    return status;
}

hf_status task_count(void)
{
    int64_t counts[HF_TASK_STATES];
    hf_status status = hf_task_count(client, queue(), counts);
    json_t *list = answer_list("counts");
    for (size_t i = 0; i < HF_TASK_STATES; i++)
        json_array_append_new(list, json_integer(counts[i]));
    return status;
}

static int add_id(const hf_task_info *task, void *ids)
{
    return json_array_append_new(ids, json_string(task->id));
}

hf_status task_list(void)
{
    return hf_task_list(client, queue(), (hf_task_state)number("state"), add_id,
                        answer_list("ids"));
}

hf_status task_mend(void)
{
    int64_t count;
    hf_status status =
        (flag("discard") ? hf_task_discard : hf_task_retry)(client, queue(), text("id"), &count);
    answer("count", count);
    return status;
}
