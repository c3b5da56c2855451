/* holdfast run */
#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "client.h"
#include "clock.h"
#include "commands.h"
#include "job/launch.h"
#include "job/nest.h"
#include "job/period.h"
#include "report.h"
#include "signals.h"
#include "take.h"
#include "text.h"
#include "waiting.h"

struct run {
    const struct args *args;
    const char *name;
    hf_client *client;
    struct job job;
    hf_hold hold;
    struct terms terms;
    struct nesting nesting;
    int64_t deadline; /* of the wait */
    int64_t token;
    struct period period;
};

/* A wait whose time is up still asks once, as a wait and not as a try, which may take longer. */
static int64_t wait_left_ms(const struct run *run)
{
    int64_t whole_ms = args_wait_ms(run->args);
    if (whole_ms <= 0 || run->deadline == NEVER)
        return whole_ms;
    int64_t left_ms = run->deadline - now_ms();
    return left_ms > 0 ? left_ms : 1;
}

static bool take(struct run *run, int *status)
{
    char label[HF_NAME_MAX + 1];
    launch_label(&run->job.launch, label);

    pid_t outer = run->nesting.unreachable; /* waiting for that would never end */
    int64_t wait_ms = outer ? HF_TRY : wait_left_ms(run);
    hf_lock_options options = take_begin(run->args, run->client, label);
    hf_status result = run->period.text
                           ? period_lock(&run->period, wait_ms, &options, &run->hold)
                           : hf_lock(run->client, run->name, wait_ms, &options, &run->hold);
    if (result == HF_BUSY && outer) {
        waiting_line_stop();
        *status =
            fail(EX_USAGE,
                 "cannot re-enter '%s': the outer run that holds it, pid %d, is out of reach; "
                 "keep its HOLDFAST_HELD_* variables and its network namespace",
                 run->name, outer);
        return false;
    }
    if (!take_end(run->args, run->client, result, status))
        return false;
    run->terms.hold = &run->hold;
    run->token = hf_token(run->hold);
    nest_announce(&run->job, run->client, run->hold, options.mode);
    /* The store may have cut the lease. */
    *status = terms_choose(&run->terms, run->args, hf_lease_ms(run->hold));
    if (*status == 0)
        *status = terms_secure(&run->terms, run->client, interrupted);
    return *status == 0;
}

static bool take_turn(struct run *run, int *status)
{
    hf_mode mode = take_begin(run->args, run->client, NULL).mode;
    int error = job_await_turn(&run->job, mode, wait_left_ms(run));
    waiting_line_stop();
    if (error == ETIMEDOUT)
        *status = report_busy(run->args, run->client, "another nested run has its turn");
    else if (error)
        *status = error == EINTR ? interrupted() : nest_fail(run->name, error);
    run->token = run->nesting.token;
    return error == 0;
}

static int explain_unrenewed(const struct run *run)
{
    hf_client_info info = client_info(run->client);
    struct renewal_failure failure = latest_renewal_failure();
    if (*failure.cause && now_ms() - failure.time < info.lease_ms + info.timeout_ms)
        return fail(EXIT_LOST, "the lock '%s' was not renewed in time, so its job was stopped: %s",
                    run->name, failure.cause);
    return fail(EXIT_LOST, "the lock '%s' was not renewed on %s in time, so its job was stopped",
                run->name, info.store);
}

static int explain(const struct run *run, const struct outcome *outcome)
{
    switch (outcome->ending) {
    case ENDED_ITSELF:
        break;
    case ENDED_AT_MAX_HOLD:
        return fail(EXIT_MAX_HOLD, "the job under '%s' was stopped at --max-hold %s", run->name,
                    run->args->text[OPT_MAX_HOLD]);
    case ENDED_LOST:
    case ENDED_UNRENEWED:
        return explain_unrenewed(run);
    case ENDED_WITH_OUTER:
        return fail(EXIT_LOST, "the outer hold of '%s' ended, so the nested job was stopped",
                    run->name);
    case ENDED_UNWATCHED:
        return fail(EXIT_LOST,
                    "a process that guards the job under '%s' was killed, so the job "
                    "was stopped",
                    run->name);
    }
    if (outcome->error)
        return launch_fail(&run->job.launch, outcome->error);
    int status = outcome->status;
    return WIFSIGNALED(status) ? EXIT_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static int finish(struct run *run, const struct outcome *outcome)
{
    bool by_itself = outcome->ending == ENDED_ITSELF;
    hf_status released = run->terms.hold ? hf_unlock(run->hold) : HF_OK;
    job_dismiss_guard(&run->job);
    if (released == HF_LOST)
        period_lost(&run->period);
    if (released == HF_LOST && outcome->ending != ENDED_UNRENEWED)
        return fail(EXIT_LOST, "%s; the job %s", hf_last_error(),
                    by_itself ? "may have run without it" : "was stopped");
    if (released != HF_OK && by_itself)
        say(NORMAL, "'%s' may stay locked until its lease ends: %s", run->name, hf_last_error());
    return explain(run, outcome);
}

static int run_with_client(struct run *run)
{
    run->deadline = time_in(args_wait_ms(run->args));
    run->nesting.deadline = given(run->args, OPT_WAIT_FOR_STORE) ? run->deadline : 0;
    int status = terms_choose(&run->terms, run->args, client_info(run->client).lease_ms);
    if (status == 0)
        status = period_choose(&run->period, run->client, wait_left_ms(run));
    if (status == 0)
        status = nest_reenter(&run->job, run->client, run->name, mode_of(run->args), &run->nesting);
    if (status != 0)
        return status;
    if (!(run->nesting.token ? take_turn(run, &status) : take(run, &status)))
        return status;
    status = job_await_guard(&run->job); /* this late, so that it starts while the store answers */
    if (status != 0 || !period_begin(&run->period, run->token, &status))
        return status;

    char token[24];
    snprintf(token, sizeof token, "%" PRId64, run->token);
    job_setenv(&run->job, "HOLDFAST_NAME", run->name);
    job_setenv(&run->job, "HOLDFAST_TOKEN", token);
    say(VERBOSE, "%s '%s' on %s with token %s", run->terms.hold ? "holding" : "re-entered",
        run->name, client_info(run->client).store, token);

    struct outcome outcome;
    status = job_run(&run->job, &run->terms, &outcome);
    period_end(&run->period, status == 0 ? &outcome : NULL);
    return status == 0 ? finish(run, &outcome) : status;
}

int run_command(const struct args *args, hf_client *unopened)
{
    struct run run = {.args = args, .name = args->operands[0], .client = unopened};
    int status = launch_describe(&run.job.launch, args);
    if (status == 0)
        status = job_prepare(&run.job);
    if (status != 0)
        return status;
    status = period_prepare(&run.period, args);
    if (status == 0)
        status = report(client_open(args, &run.client));
    if (status == 0)
        status = run_with_client(&run);
    hf_close(run.client);
    job_close(&run.job);
    return status;
}
