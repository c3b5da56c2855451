/* holdfast run */
#include <errno.h>
#include <inttypes.h>

#include "client.h"
#include "clock.h"
#include "commands.h"
#include "job/launch.h"
#include "job/nest.h"
#include "job/on_lost.h"
#include "job/outcome.h"
#include "job/parting.h"
#include "job/period.h"
#include "job/step.h"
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
    struct on_lost on_lost;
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

static int use_hold(struct run *run)
{
    run->terms.hold = &run->hold;
    run->token = hf_token(run->hold);
    nest_announce(&run->job, run->client, run->hold, hf_mode_of(run->hold));
    /* The store may have cut the lease. */
    int status = terms_choose(&run->terms, run->args, hf_lease_ms(run->hold));
    if (status == 0)
        status = terms_secure(&run->terms, run->client, interrupted);
    return status == 0 ? parting_secure(&run->job.launch, run->client, run->hold) : status;
}

static bool attach(struct run *run, int *status)
{
    *status = step_attach(run->args, run->client, &run->hold);
    if (*status == 0)
        *status = use_hold(run);
    return *status == 0;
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
    *status = use_hold(run);
    return *status == 0;
}

static bool take_turn(struct run *run, int *status)
{
    if (given(run->args, OPT_KEEP_ON_FAILURE)) {
        *status = fail(EX_USAGE,
                       "this run re-enters '%s', so it has no hold of its own to keep; "
                       "give --keep-on-failure to the outer run",
                       run->name);
        return false;
    }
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

static int finish(struct run *run, const struct outcome *outcome)
{
    bool by_itself = outcome->ending == ENDED_ITSELF;
    const struct launch *launch = &run->job.launch;
    struct phrase failure = outcome_failure(outcome);
    char cause[1024] = "";
    hf_status released = HF_OK;
    if (run->terms.hold)
        released = part_with_hold(launch, run->client, run->hold,
                                  *failure.text ? failure.text : NULL, cause, sizeof cause);
    job_dismiss_guard(&run->job);
    if (released == HF_LOST && run->period.outlasted_hold)
        released = HF_OK;
    if (released == HF_LOST)
        period_lost(&run->period);
    if (released != HF_OK && released != HF_LOST && by_itself)
        say(NORMAL, "'%s' %s: %s", run->name,
            launch->leaves_held ? "was not renewed after its job"
                                : "may stay locked until its lease ends",
            cause);
    int status = released == HF_LOST && outcome->ending != ENDED_UNRENEWED
                     ? fail(EXIT_LOST, "%s; the job %s", cause,
                            by_itself ? "may have run without it" : "was stopped")
                     : outcome_report(outcome, run->args, run->client, launch);
    if (released == HF_LOST || !(by_itself || outcome->ending == ENDED_AT_MAX_HOLD))
        on_lost_start(&run->on_lost, launch, run->name, run->token);
    return status;
}

static bool take_or_reenter(struct run *run, int *status)
{
    run->deadline = time_in(args_wait_ms(run->args));
    run->nesting.permits = run->args->number[OPT_PERMITS];
    run->nesting.deadline = given(run->args, OPT_WAIT_FOR_STORE) ? run->deadline : 0;
    *status = terms_choose(&run->terms, run->args, client_info(run->client).lease_ms);
    if (*status == 0)
        *status = period_choose(&run->period, run->client, wait_left_ms(run));
    if (*status == 0)
        *status =
            nest_reenter(&run->job, run->client, run->name, mode_of(run->args), &run->nesting);
    return *status == 0 && (run->nesting.token ? take_turn(run, status) : take(run, status));
}

static int run_with_client(struct run *run)
{
    int status;
    if (!(given(run->args, OPT_HANDLE) ? attach(run, &status) : take_or_reenter(run, &status)))
        return status;
    status = job_await_guard(&run->job); /* this late, so that it starts while the store answers */
    if (status != 0 || !period_begin(&run->period, run->token, run->deadline, &status))
        return status;

    char token[24];
    snprintf(token, sizeof token, "%" PRId64, run->token);
    job_setenv(&run->job, "HOLDFAST_NAME", run->name);
    job_setenv(&run->job, "HOLDFAST_TOKEN", token);
    say(VERBOSE, "%s '%s' on %s with token %s", run->terms.hold ? "holding" : "re-entered",
        run->name, client_info(run->client).store, token);

    struct outcome outcome;
    status = job_run(&run->job, &run->terms, &outcome);
    if (status == 0 && outcome.ending == ENDED_UNRENEWED) /* what follows waits for the store */
        on_lost_start(&run->on_lost, &run->job.launch, run->name, run->token);
    period_end(&run->period, status == 0 ? &outcome : NULL);
    return status == 0 ? finish(run, &outcome) : status;
}

static int run_named(const struct args *args, hf_client *unopened)
{
    struct run run = {.args = args, .name = args->operands[0], .client = unopened};
    int status = launch_describe(&run.job.launch, args);
    if (status == 0)
        status = job_prepare(&run.job);
    if (status != 0)
        return status;
    status = period_prepare(&run.period, args);
    if (status == 0)
        status = on_lost_prepare(&run.on_lost, args);
    if (status == 0)
        status = report(client_open(args, &run.client));
    if (status == 0)
        status = run_with_client(&run);
    if (given(args, OPT_HANDLE))
        step_leave(run.hold);
    hf_close(run.client);
    job_close(&run.job);
    on_lost_await(&run.on_lost);
    return status;
}

int run_command(const struct args *args, hf_client *unopened)
{
    if (!given(args, OPT_HANDLE))
        return run_named(args, unopened);
    char name[HF_NAME_MAX + 1];
    int status = step_name(args, name);
    struct args named = *args;
    named.operands[0] = name;
    return status == 0 ? run_named(&named, unopened) : status;
}
