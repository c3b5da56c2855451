#include "tasks/verdict.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "clock.h"
#include "job/launch.h"
#include "report.h"
#include "signals.h"
#include "text.h"

enum { CHECK_AGAIN_MS = 250 };

static struct phrase reason_for(const struct worker *worker, const struct outcome *outcome)
{
    struct phrase reason = {"stopped because its lease was not renewed"};
    size_t room = sizeof reason.text;
    int status = outcome->status;
    if (outcome->ending == ENDED_AT_MAX_HOLD)
        snprintf(reason.text, room, "stopped at --max-hold %s", worker->args->text[OPT_MAX_HOLD]);
    else if (outcome->ending == ENDED_UNWATCHED)
        snprintf(reason.text, room, "stopped because a process that guards it was killed");
    else if (outcome->ending == ENDED_ITSELF && WIFSIGNALED(status))
        snprintf(reason.text, room, "signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else if (outcome->ending == ENDED_ITSELF)
        snprintf(reason.text, room, "exit %d", WEXITSTATUS(status));
    return reason;
}

/* A service manager may signal the jobs together with the worker, which is not the task's fault. */
static bool stopped_with_worker(const struct outcome *outcome)
{
    int status = outcome->status;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_SIGNAL;
    return outcome->ending == ENDED_ITSELF && asks_to_stop(signal) && is_stopping();
}

/* With -c, it is the shell that cannot start a command, and all that shows is its status. One task
 * could be the cause, so its attempt counts, and the worker stops only if no job has done better.
 * Returns the status to stop with, or 0. */
static int shell_failure(struct worker *worker, const struct outcome *outcome)
{
    int code = WIFEXITED(outcome->status) ? WEXITSTATUS(outcome->status) : 0;
    if (outcome->ending != ENDED_ITSELF || (code != EXIT_CANNOT_RUN && code != EXIT_NO_COMMAND))
        worker->command_works = true;
    return given(worker->args, OPT_COMMAND) && !worker->command_works ? code : 0;
}

/* Takes the result of the call that ended the delivery, and reports it unless the store agreed. */
static bool is_recorded(const hf_task *task, hf_status result, const char *what)
{
    if (result == HF_LOST)
        say(QUIET, "the task '%s' (%s) was lost, so it may run again: %s", task->id, what,
            hf_last_error());
    else if (result != HF_OK)
        say(QUIET, "the outcome of the task '%s' (%s) is not confirmed, so it may run again: %s",
            task->id, what, hf_last_error());
    return result == HF_OK;
}

static void put_back(const hf_task *task, enum verbosity level, const char *why)
{
    if (is_recorded(task, hf_task_put_back(task->hold), why))
        say(level, "put the task '%s' back: %s", task->id, why);
}

static void fail_task(const struct worker *worker, const hf_task *task, const char *reason)
{
    if (!is_recorded(task, hf_task_fail(task->hold, reason), reason))
        return;
    int64_t attempts = worker->options.attempts;
    bool dead = task->attempt >= attempts;
    say(dead ? QUIET : NORMAL, "the task '%s' failed attempt %" PRId64 " of %" PRId64 "%s: %s",
        task->id, task->attempt, attempts, dead ? ", and is dead" : "", reason);
}

/* The library resends a finish that failed, but only while the client is open. So this stays until
 * the delivery is over, or a worker that was told to stop would leave the work to be done again. */
static void finish_task(const struct worker *worker, const hf_task *task)
{
    char handle[HF_HANDLE_SIZE] = "";
    hf_handle_of(task->hold, handle);
    int64_t lease_end = now_ms() + hf_remaining_ms(task->hold);
    hf_status result = hf_task_finish(task->hold);
    if (is_recorded(task, result, "exit 0"))
        say(VERBOSE, "finished the task '%s'", task->id);
    struct pollfd halt = {worker->stopping.halt, POLLIN, 0};
    bool pending = result == HF_UNAVAILABLE;
    while (pending && poll(&halt, 1, CHECK_AGAIN_MS) <= 0 && now_ms() < lease_end) {
        result = hf_handle_check(worker->client, handle);
        pending = result == HF_OK || result == HF_UNAVAILABLE;
    }
}

/* The worker stops before the task is ready again, or another of its threads would take it. */
void record_verdict(struct worker *worker, const hf_task *task, const struct outcome *outcome,
                    bool halted)
{
    if (!outcome) {
        put_back(task, VERBOSE, "not started");
    } else if (outcome->error) {
        bool first = stop_with(launch_status(outcome->error));
        put_back(task, VERBOSE, "not started");
        if (first)
            launch_fail(&worker->launch, outcome->error);
    } else if ((halted && outcome->ending == ENDED_LOST) || stopped_with_worker(outcome)) {
        put_back(task, NORMAL, "stopped with its worker");
    } else if (outcome->ending == ENDED_ITSELF && outcome->status == 0) {
        worker->command_works = true;
        finish_task(worker, task);
    } else {
        int status = shell_failure(worker, outcome);
        bool first = status != 0 && stop_with(status);
        fail_task(worker, task, reason_for(worker, outcome).text);
        if (first)
            say(QUIET, "the shell cannot run the text of -c, so no more tasks are taken");
    }
}
