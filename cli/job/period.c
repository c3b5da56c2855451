#include "job/period.h"

#include <poll.h>
#include <sys/wait.h>

#include "clock.h"
#include "job/launch.h"
#include "job/zone.h"
#include "report.h"
#include "signals.h"
#include "take.h"
#include "waiting.h"

enum { ASK_AGAIN_MS = 100 };

static bool waits(const struct period *period)
{
    return given(period->args, OPT_WAIT);
}

int period_prepare(struct period *period, const struct args *args)
{
    *period = (struct period){.args = args, .name = args->operands[0]};
    if (given(args, OPT_RETRY_FAILED) && !args_once(args))
        return fail(EX_USAGE, "--retry-failed needs --once-per or --once-for");
    if (given(args, OPT_WAIT_FOR_STORE) && args_once(args) && !waits(period))
        return fail(EX_USAGE, "--wait-for-store needs -w with --once-per or --once-for");
    if (given(args, OPT_TZ) && !given(args, OPT_ONCE_PER))
        return fail(EX_USAGE, "--tz needs --once-per");
    return given(args, OPT_TZ) ? zone_enter(args->text[OPT_TZ]) : 0;
}

int period_choose(struct period *period, hf_client *client, int64_t wait_ms)
{
    const struct args *args = period->args;
    period->client = client;
    period->text = given(args, OPT_ONCE_PER) ? period->current : args->text[OPT_ONCE_FOR];
    if (!given(args, OPT_ONCE_PER))
        return 0;
    hf_cancel *cancel = waits(period) ? cancel_on_signals() : NULL;
    hf_status result = hf_store_time_wait(client, wait_ms, cancel, &period->chosen_ms);
    if (result == HF_OK)
        result = hf_period_at(period->chosen_ms, args->number[OPT_ONCE_PER],
                              given(args, OPT_TZ) ? HF_PERIOD_LOCAL : 0, period->current);
    if (given(args, OPT_TZ))
        zone_leave();
    return result == HF_CANCELLED ? interrupted() : report(result);
}

/* For a period that was found used. */
static void say_if_clocks_changed(const struct period *period)
{
    const struct args *args = period->args;
    if (given(args, OPT_ONCE_PER) && !given(args, OPT_TZ) &&
        hf_period_check_offset(period->client, period->name, period->chosen_ms,
                               args->number[OPT_ONCE_PER]) == HF_CONFLICT)
        say(QUIET, "%s; give --tz ZONE to count local periods", hf_last_error());
}

hf_status period_lock(struct period *period, int64_t wait_ms, const hf_lock_options *options,
                      hf_hold *hold)
{
    hf_client *client = period->client;
    period->hold = hold;
    hf_status result =
        waits(period)
            ? hf_lock_once_wait(client, period->name, period->text, wait_ms, options, hold)
            : hf_lock_once(client, period->name, period->text, HF_ONCE_RETRY_FAILED, options, hold);
    if (result == HF_CONFLICT)
        say_if_clocks_changed(period);
    return result;
}

/* A wait goes on through an outage while its hold lasts. Its failed attempts have only read. */
static hf_status begin_run(struct period *period, int64_t token, int64_t deadline)
{
    bool retries = given(period->args, OPT_RETRY_FAILED) || waits(period);
    while (!interrupted()) {
        hf_status result = hf_run_begin(period->client, period->name, period->text, token,
                                        retries ? HF_ONCE_RETRY_FAILED : 0, &period->run);
        if (result != HF_UNAVAILABLE || !waits(period) || now_ms() >= deadline || !period->hold ||
            hf_remaining_ms(*period->hold) == 0)
            return result;
        say_still_waiting(hf_last_error());
        poll(NULL, 0, ASK_AGAIN_MS);
    }
    return HF_CANCELLED;
}

bool period_begin(struct period *period, int64_t token, int64_t deadline, int *status)
{
    hf_status result = period->text ? begin_run(period, token, deadline) : HF_OK;
    /* A nested run has not been through period_lock(), and hears only now of a used period. */
    if (result == HF_CONFLICT && waits(period)) {
        result = hf_once_succeeded(period->client, period->name, period->text);
        result = result == HF_OK ? HF_CONFLICT : result;
    }
    if (result == HF_CONFLICT)
        say_if_clocks_changed(period);
    return take_end(period->args, period->client, result, status);
}

/* A job that exits with 126 or 127 has started, and may have done any amount of work. That goes for
 * the shell of -c too. Only a failed exec shows that it has not. */
static hf_run_status status_of(const struct outcome *outcome, int *code)
{
    *code = outcome && outcome->error ? launch_status(outcome->error) : 0;
    if (!outcome || outcome->error || outcome->never_started)
        return HF_RUN_NOT_STARTED;
    switch (outcome->ending) {
    case ENDED_ITSELF:
        break;
    case ENDED_AT_MAX_HOLD:
        return HF_RUN_MAX_HOLD;
    case ENDED_UNWATCHED:
        *code = SIGKILL;
        return HF_RUN_KILLED;
    default:
        return HF_RUN_LOST;
    }
    if (WIFSIGNALED(outcome->status)) {
        *code = WTERMSIG(outcome->status);
        return HF_RUN_KILLED;
    }
    *code = WEXITSTATUS(outcome->status);
    return *code == 0 ? HF_RUN_SUCCEEDED : HF_RUN_FAILED;
}

void period_end(struct period *period, const struct outcome *outcome)
{
    if (!period->text)
        return;
    int code;
    hf_run_status status = status_of(outcome, &code);
    const hf_hold *hold = period->hold;
    bool held = outcome && outcome->ending == ENDED_ITSELF && hold && hf_check(*hold) == HF_OK;
    int64_t held_until = held ? now_ms() + hf_remaining_ms(*hold) : NEVER;
    /* An outage that cost the lock gets one line, which is that of the loss. */
    if (hf_run_end(&period->run, status, code) != HF_OK)
        say(status == HF_RUN_LOST ? VERBOSE : QUIET, "%s", hf_last_error());
    else
        period->ended_itself = status == HF_RUN_SUCCEEDED || status == HF_RUN_FAILED;
    period->outlasted_hold = held && now_ms() >= held_until && hf_check(*hold) != HF_OK;
}

void period_lost(struct period *period)
{
    if (period->ended_itself && hf_run_end(&period->run, HF_RUN_LOST, 0) != HF_OK)
        say(VERBOSE, "%s", hf_last_error());
}
