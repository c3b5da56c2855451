/* task_agent URL: as teller_agent, for the queue "q". It has one delivery at a time. */
#include <holdfast/task.h>
#include <stdlib.h>

#include "agent_cancel.h"
#include "agent_io.h"
#include "own_connection.h"

static const char queue[] = "q";

static hf_client *client;
static hf_connection own;
static hf_hold hold;
static hf_events *events;

static int64_t number(const char *key)
{
    return json_integer_value(field(key));
}

/* id, value, delay and inside. */
static hf_status add(void)
{
    hf_task_add_options options = {sizeof options, json_string_value(field("id")), number("delay")};
    const char *value = json_string_value(field("value"));
    size_t size = json_string_length(field("value"));
    return json_is_true(field("inside"))
               ? hf_task_add_in(client, own, queue, value, size, &options, NULL)
               : hf_task_add(client, queue, value, size, &options, NULL);
}

/* wait, attempts, lease and max_hold. */
static hf_status take(void)
{
    hf_task_options options = HF_TASK_OPTIONS_INIT;
    options.attempts = number("attempts");
    options.lease_ms = number("lease");
    options.max_hold_ms = number("max_hold");
    options.cancel = cancel;
    hf_task *task;
    hf_status status = hf_task_take(client, queue, number("wait"), &options, &task);
    if (status != HF_OK)
        return status;
    hold = task->hold;
    json_object_set_new(reply, "id", json_string(task->id));
    json_object_set_new(reply, "value", json_stringn(task->data, task->size));
    json_object_set_new(reply, "attempt", json_integer(task->attempt));
    json_object_set_new(reply, "token", json_integer(hf_token(hold)));
    hf_task_free(task);
    return HF_OK;
}

/* Its event is never read. */
static hf_status start_take(void)
{
    hf_status status = events ? HF_OK : hf_events_new(client, &events);
    return status == HF_OK ? hf_task_take_start(events, queue, HF_FOREVER, NULL, NULL, NULL)
                           : status;
}

static hf_status count(void)
{
    int64_t counts[HF_TASK_STATES] = {0};
    hf_status status = hf_task_count(client, queue, counts);
    json_t *list = json_array();
    for (size_t i = 0; i < HF_TASK_STATES; i++)
        json_array_append_new(list, json_integer(counts[i]));
    json_object_set_new(reply, "counts", list);
    return status;
}

static int note_id(const hf_task_info *task, void *ids)
{
    return json_array_append_new(ids, json_string(task->id));
}

static hf_status serve(void)
{
    if (is_call("add"))
        return add();
    if (is_call("take"))
        return take();
    if (is_call("start_take"))
        return start_take();
    if (is_call("lock"))
        return hf_lock(client, queue, HF_TRY, NULL, &(hf_hold){0});
    if (is_call("count"))
        return count();
    if (is_call("finish"))
        return hf_task_finish(hold);
    if (is_call("fail"))
        return hf_task_fail(hold, NULL);
    if (is_call("put_back"))
        return hf_task_put_back(hold);
    if (is_call("renew"))
        return hf_renew(hold);
    if (is_call("retry"))
        return hf_task_retry(client, queue, NULL, NULL);
    if (is_call("list")) {
        json_object_set_new(reply, "ids", json_array());
        return hf_task_list(client, queue, (hf_task_state)number("state"), note_id,
                            json_object_get(reply, "ids"));
    }
    if (is_call("connect"))
        own = own_connect(request);
    else
        json_object_set_new(reply, "rows", own_run(own, json_string_value(field("sql"))));
    return HF_OK;
}

int main(int argc, char **argv)
{
    reply = json_object();
    if (argc != 2)
        abort();
    cancel_on_signal();
    send_reply(hf_open(argv[1], &client));
    for (; (request = read_request()); json_decref(request))
        send_reply(serve());
    own_close(own);
    hf_events_free(events);
    hf_close(client);
    return 0;
}
