#include "take.h"

#include "report.h"
#include "signals.h"
#include "waiting.h"

hf_mode mode_of(const struct args *args)
{
    return given(args, OPT_SHARED) || given(args, OPT_LIMIT) ? HF_SHARED : HF_EXCLUSIVE;
}

hf_lock_options take_begin(const struct args *args, hf_client *client, const char *default_label)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.mode = mode_of(args);
    options.limit = (uint32_t)args->number[OPT_LIMIT];
    options.permits = args->number[OPT_PERMITS];
    options.label = given(args, OPT_LABEL) ? args->text[OPT_LABEL] : default_label;
    options.keep_ms = args->number[OPT_KEEP_ON_FAILURE];
    options.cancel = cancel_on_signals();
    if (args_wait_ms(args) > 0)
        waiting_line_start(client, args->operands[0]);
    return options;
}

/* Success is silent, and -E 0 or running once without -w makes a busy lock a success. */
int report_busy(const struct args *args, hf_client *client, const char *reason)
{
    bool skips = args_once(args) && !given(args, OPT_WAIT);
    int status = (int)number_or(args, OPT_CONFLICT_EXIT_CODE, skips ? 0 : EX_TEMPFAIL);
    enum verbosity level = status == 0 ? VERBOSE : NORMAL;
    if (level > verbosity)
        return status;
    const char *name = args->operands[0];
    struct phrase holders = reason ? (struct phrase){0} : describe_holders(client, name);
    reason = reason ? reason : holders.text;
    int64_t waited_ms = args->number[OPT_WAIT];
    say(level, "the lock '%s' is %sbusy%s%s%s%s", name, waited_ms ? "still " : "",
        waited_ms ? " after " : "", waited_ms ? duration(waited_ms).text : "", *reason ? ": " : "",
        reason);
    return status;
}

bool take_end(const struct args *args, hf_client *client, hf_status result, int *status)
{
    /* The line's thread may be waiting for a silent store. */
    if (result == HF_CANCELLED || result == HF_UNAVAILABLE)
        hf_shutdown(client);
    waiting_line_stop();
    *status = 0;
    if (result == HF_CANCELLED)
        *status = interrupted();
    else if (result == HF_CONFLICT) /* the period has had its run */
        say(VERBOSE, "%s", hf_last_error());
    else
        *status = result == HF_BUSY ? report_busy(args, client, NULL) : report(result);
    return result == HF_OK;
}
