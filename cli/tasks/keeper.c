#include "tasks/keeper.h"

#include <string.h>
#include <unistd.h>

#include "job/job.h"
#include "report.h"

static int take_value(int worker)
{
    struct message message;
    int value;
    if (wire_receive_fd(worker, &message, &value) == RECEIVED_END)
        _exit(0);
    if (dup2(value, STDIN_FILENO) < 0)
        return fail(EX_OSERR, "cannot give the job its value: %m");
    close(value);
    return 0;
}

/* False if the worker has gone. */
static bool await_plan(struct job *job, struct holder *holder)
{
    struct message message;
    while (wire_receive(holder->socket, &message, 0) == RECEIVED_MESSAGE) {
        if (message.kind == MSG_PLAN) {
            holder->plan = message;
            return true;
        }
        char *value = message.text;
        const char *name = strsep(&value, "=");
        if (message.kind == MSG_SETENV)
            job_setenv(job, name, value);
        else
            holder->lease = message;
    }
    return false;
}

static void tell(int worker, enum message_kind kind, int value)
{
    wire_send(worker, &(struct message){.kind = kind, .value = value});
}

static void await_release(const struct job *job, int worker)
{
    struct message message;
    while (wire_receive(worker, &message, 0) == RECEIVED_MESSAGE) {
        if (message.kind == MSG_RELEASED) {
            job_dismiss_guard(job);
            return;
        }
    }
}

static int keep(struct job *job, int worker)
{
    struct holder holder = {.socket = worker};
    int status = job_await_guard(job);
    if (status != 0 || !await_plan(job, &holder))
        return status;
    tell(worker, MSG_READY, 0);

    struct terms terms = {.holder = &holder, .grace_ms = holder.plan.value};
    struct outcome outcome;
    status = job_run(job, &terms, &outcome);
    if (status != 0)
        return status;
    if (outcome.error)
        tell(worker, MSG_CANNOT_RUN, outcome.error);
    else
        tell(worker, MSG_STATUS, outcome.status);
    tell(worker, MSG_OVER, outcome.ending);
    await_release(job, worker);
    return 0;
}

void keeper_main(const struct launch *launch, int worker)
{
    setsid();
    struct job job = {.launch = *launch};
    int status = take_value(worker);
    if (status == 0)
        status = job_prepare(&job);
    if (status == 0) {
        rename_process(launch->argv, "hf-task");
        status = keep(&job, worker);
        job_close(&job);
    }
    if (status != 0)
        tell(worker, MSG_READY, status);
    _exit(0);
}
