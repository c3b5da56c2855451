/* The beginning and end of a run, which write two records. Only that of the used periods decides
 * who runs, so a history that cannot be written changes nothing. */
#include <stdio.h>

#include "base/process.h"
#include "data/history.h"
#include "data/once.h"

static bool retries(const hf_run *run)
{
    return run->private_flags & HF_ONCE_RETRY_FAILED;
}

static hf_status once_of(const hf_run *run, const char *name, const char *period,
                         struct hfi_once *once)
{
    hf_status status = hfi_once_init(once, run->private_client, name, period, run->private_id);
    if (status == HF_OK && !retries(run))
        once->writer[0] = HFI_USED_BY_STARTING;
    return status;
}

/* Writes the run's line. Now is its start if `status` is HF_RUN_UNFINISHED, and else its end. */
static hf_status record(hf_run *run, const struct hfi_once *once, hf_run_status status, int code)
{
    int64_t now;
    hf_status result = hf_store_time(once->client, &now);
    if (result != HF_OK)
        return result;
    if (status == HF_RUN_UNFINISHED)
        run->private_start_ms = now;
    return hfi_history_put(once->client, once->name,
                           &(struct hfi_run){.id = once->writer,
                                             .retries = retries(run),
                                             .status = status,
                                             .code = code,
                                             .start_ms = run->private_start_ms,
                                             .end_ms = status == HF_RUN_UNFINISHED ? 0 : now,
                                             .token = run->private_token,
                                             .pid = once->client->pid,
                                             .host = once->client->who,
                                             .period = once->period});
}

/* Records the end after another step has failed, and returns that failure with its message. */
static hf_status record_despite(hf_status failure, hf_run *run, const struct hfi_once *once,
                                hf_run_status status, int code)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    record(run, once, status, code);
    return hfi_fail(failure, "%s", message);
}

hf_status hf_run_begin(hf_client *client, const char *name, const char *period, int64_t token,
                       unsigned flags, hf_run *run)
{
    if (!run)
        return hfi_fail(HF_INVALID, "hf_run_begin: the place for the run is NULL");
    *run = (hf_run){0};
    if ((flags & ~HF_ONCE_RETRY_FAILED) || token <= 0)
        return hfi_fail(HF_INVALID, "hf_run_begin: unknown flags, or no token");
    hf_run begun = {client, hfi_random(), token, .private_flags = flags};
    struct hfi_once once;
    hf_status status = once_of(&begun, name, period, &once);
    if (status == HF_OK)
        status = hfi_once_check(&once);
    if (status != HF_OK)
        return status;
    snprintf(begun.private_name, sizeof begun.private_name, "%s", name);
    snprintf(begun.private_period, sizeof begun.private_period, "%s", period);

    /* The history comes first. After a crash between the two, it then says who used the period. */
    if (record(&begun, &once, HF_RUN_UNFINISHED, 0) != HF_OK)
        hfi_log(client->store, HF_LOG_WARNING, "cannot add the run to the history of '%s': %s",
                name, hf_last_error());
    if (!retries(&begun) && (status = hfi_once_mark(&once)) != HF_OK)
        return record_despite(status, &begun, &once, HF_RUN_NOT_STARTED, 0);
    *run = begun;
    return HF_OK;
}

static hf_status settle_period(const hf_run *run, const struct hfi_once *once, hf_run_status status)
{
    hf_status result;
    if (status == HF_RUN_SUCCEEDED && retries(run) && (result = hfi_once_mark(once)) != HF_OK &&
        result != HF_CONFLICT)
        return hfi_fail(result, "the job succeeded, but may be run again for %s: %s", once->period,
                        hf_last_error());
    if (status == HF_RUN_NOT_STARTED && !retries(run) && (result = hfi_once_unmark(once)) != HF_OK)
        return hfi_fail(result, "the job did not start, but %s may count as used: %s", once->period,
                        hf_last_error());
    return HF_OK;
}

static hf_status end(hf_run *run, hf_run_status status, int code)
{
    struct hfi_once once;
    hf_status result = once_of(run, run->private_name, run->private_period, &once);
    if (result != HF_OK)
        return result;
    if ((result = settle_period(run, &once, status)) != HF_OK)
        return record_despite(result, run, &once, status, code);
    if ((result = record(run, &once, status, code)) != HF_OK)
        return hfi_fail(result, "the history of '%s' may lack the end of this run: %s", once.name,
                        hf_last_error());
    return HF_OK;
}

hf_status hf_run_end(hf_run *run, hf_run_status status, int code)
{
    if (!run || !run->private_client)
        return hfi_fail(HF_INVALID, "hf_run_end: the run has not begun");
    if ((unsigned)status > HF_RUN_NOT_STARTED)
        return hfi_fail(HF_INVALID, "hf_run_end: a run cannot end as '%s'",
                        hf_run_status_text(status));
    /* Or else work that succeeds while its service stops would be done again by another host. */
    hfi_ignore_shutdown(true);
    hf_status result = end(run, status, code);
    hfi_ignore_shutdown(false);
    return result;
}
