/* task_agent URL: as teller_agent, for the queue "q". It has one delivery at a time. */
#include <holdfast/task.h>
#include <stdlib.h>

#include "../agent/tasks.h"
#include "agent_cancel.h"
#include "agent_io.h"
#include "own_connection.h"

static const char queue[] = "q";

static hf_connection own;
static hf_hold hold;
static hf_events *events;

/* Its event is never read. */
static hf_status start_take(void)
{
    hf_status status = events ? HF_OK : hf_events_new(client, &events);
    return status == HF_OK ? hf_task_take_start(events, queue, HF_FOREVER, NULL, NULL, NULL)
                           : status;
}

static hf_status serve(void)
{
    if (is_call("add"))
        return flag("inside") ? task_add_in(own) : task_add();
    if (is_call("take"))
        return task_take(&hold);
    if (is_call("start_take"))
        return start_take();
    if (is_call("lock"))
        return hf_lock(client, queue, HF_TRY, NULL, &(hf_hold){0});
    if (is_call("count"))
        return task_count();
    if (is_call("finish"))
        return hf_task_finish(hold);
    if (is_call("fail"))
        return hf_task_fail(hold, NULL);
    if (is_call("put_back"))
        return hf_task_put_back(hold);
    if (is_call("renew"))
        return hf_renew(hold);
    if (is_call("retry"))
        return task_mend();
    if (is_call("list"))
        return task_list();
    own_serve(&own);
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
