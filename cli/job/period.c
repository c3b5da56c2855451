#include "job/period.h"

#include "report.h"
#include "take.h"

int period_prepare(struct period *period, const struct args *args)
{
    *period = (struct period){.args = args, .name = args->operands[0]};
    if (!args_once(args) && given(args, OPT_RETRY_FAILED))
        return fail(EX_USAGE, "--retry-failed needs --once-per or --once-for");
    return 0;
}

int period_choose(struct period *period, hf_client *client, int64_t wait_ms)
{
    (void)wait_ms;
    const struct args *args = period->args;
    period->client = client;
    period->text = given(args, OPT_ONCE_PER) ? period->current : args->text[OPT_ONCE_FOR];
    if (!given(args, OPT_ONCE_PER))
        return 0;
    return report(hf_period_now(client, args->number[OPT_ONCE_PER], period->current));
}

hf_status period_lock(struct period *period, int64_t wait_ms, const hf_lock_options *options,
                      hf_hold *hold)
{
    (void)wait_ms;
    period->locked = true;
    return hf_lock_once(period->client, period->name, period->text, HF_ONCE_RETRY_FAILED, options,
                        hold);
}

bool period_begin(struct period *period, int64_t token, int *status)
{
    (void)token;
    hf_status result = HF_OK;
    if (period->text && !given(period->args, OPT_RETRY_FAILED))
        result = hf_once_mark(period->client, period->name, period->text);
    else if (period->text && !period->locked)
        result = hf_once_check(period->client, period->name, period->text);
    return take_end(period->args, period->client, result, status);
}

void period_end(struct period *period, const struct outcome *outcome)
{
    if (!given(period->args, OPT_RETRY_FAILED) || !outcome || outcome->ending != ENDED_ITSELF ||
        outcome->error || outcome->status != 0)
        return;
    hf_status result = hf_once_mark(period->client, period->name, period->text);
    if (result != HF_OK && result != HF_CONFLICT)
        say(QUIET, "the job succeeded, but may be run again for %s: %s", period->text,
            hf_last_error());
}

void period_lost(struct period *period)
{
    (void)period;
}
