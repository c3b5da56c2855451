/* Reading what has run: the history, the used periods that it lacks, and who holds the lock. */
#include <string.h>

#include "base/text.h"
#include "base/user.h"
#include "data/history.h"
#include "data/once.h"

enum { READ_ATTEMPTS = 3, COHORT_TOKENS = 64 };

static hf_status check(const hf_client *client, const char *name, bool given)
{
    hf_status status =
        given ? hfi_client_check(client) : hfi_fail(HF_INVALID, "an argument is NULL");
    return status == HF_OK ? hfi_check_name("name", name) : status;
}

static hf_status read_history(hf_client *client, const char *name, struct hfi_history *history)
{
    struct hfi_call call = hfi_store_call(client->store);
    return hfi_history_of(client, name, history, &call);
}

/* Of a claim that a process passes among its threads, the store knows only the first token. */
static bool is_hold_of(const hf_claim_info *claim, const struct hfi_run *run)
{
    if (!claim->held || claim->token <= 0 || claim->token > run->token)
        return false;
    return claim->token == run->token ||
           (claim->pid == run->pid && run->token - claim->token < COHORT_TOKENS);
}

static int find_running(const hf_lock_info *lock, void *arg)
{
    struct hfi_history *history = arg;
    for (struct hfi_run *run = history->runs; run < history->runs + history->count; run++)
        for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
            if (run->status == HF_RUN_UNFINISHED && is_hold_of(claim, run))
                run->status = HF_RUN_RUNNING;
    return 0;
}

static bool has_unfinished(const struct hfi_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->runs[i].status == HF_RUN_UNFINISHED)
            return true;
    return false;
}

/* A run may end and unlock just after the history is read. So one whose hold is gone counts as
 * unfinished only if the history is still the same after that. */
static hf_status read_with_running(hf_client *client, const char *name, struct hfi_history *history)
{
    hf_status status = read_history(client, name, history);
    for (int attempt = 1; status == HF_OK && has_unfinished(history); attempt++) {
        status = hf_inspect(client, name, find_running, history);
        if (status != HF_OK && status != HF_NOT_FOUND)
            return status;
        if (!has_unfinished(history) || attempt == READ_ATTEMPTS)
            return HF_OK;
        HFI_CLEANUP(hfi_history_free) struct hfi_history later;
        status = read_history(client, name, &later);
        if (status != HF_OK || later.record.version == history->record.version)
            return status;
        hfi_history_free(history);
        *history = later;
        later.record.value = NULL;
    }
    return status;
}

static int visit_run(const struct hfi_run *run, hf_run_info_fn visit, void *arg)
{
    char user[HFI_USER_MAX + 1];
    return visit(&(hf_run_info){.period = run->period,
                                .status = run->status,
                                .code = (int)run->code,
                                .start_ms = run->start_ms,
                                .end_ms = run->end_ms,
                                .token = run->token,
                                .host = hfi_split_user(run->host, user),
                                .user = user,
                                .pid = run->pid},
                 arg);
}

/* Whether the run is for one of the periods from that line on. */
static bool is_for_any(const struct hfi_run *run, const struct hfi_used_periods *used, size_t line)
{
    while (line < used->count && strcmp(used->lines[line].period, run->period) != 0)
        line++;
    return line < used->count;
}

/* A period without a run has no time. It goes before the runs for it and for earlier periods. */
static void visit_all(const struct hfi_history *history, const struct hfi_used_periods *used,
                      hf_run_info_fn visit, void *arg)
{
    size_t next = 0;
    for (size_t line = 0; line <= used->count; line++) {
        for (; next < history->count && !is_for_any(&history->runs[next], used, line); next++)
            if (visit_run(&history->runs[next], visit, arg) != 0)
                return;
        if (line == used->count || hfi_history_find(history, used->lines[line].writer))
            continue;
        struct hfi_run run = {
            .status = HF_RUN_UNKNOWN, .host = "", .period = used->lines[line].period};
        if (visit_run(&run, visit, arg) != 0)
            return;
    }
}

hf_status hf_once_history(hf_client *client, const char *name, hf_run_info_fn visit, void *arg)
{
    hf_status status = check(client, name, visit);
    if (status != HF_OK)
        return status;
    /* These first, since a run is in the history before it uses its period. */
    struct hfi_call call = hfi_store_call(client->store);
    HFI_CLEANUP(hfi_used_periods_free) struct hfi_used_periods used;
    if ((status = hfi_used_periods_read(client, name, &used, &call)) != HF_OK)
        return status;
    used.count = (size_t)hfi_min((int64_t)used.count, HFI_PERIODS_KEPT);
    HFI_CLEANUP(hfi_history_free) struct hfi_history history;
    if ((status = read_with_running(client, name, &history)) == HF_OK)
        visit_all(&history, &used, visit, arg);
    return status;
}

hf_status hf_once_last_success(hf_client *client, const char *name, int64_t *unix_ms)
{
    hf_status status = check(client, name, unix_ms);
    if (status != HF_OK)
        return status;
    HFI_CLEANUP(hfi_history_free) struct hfi_history history;
    status = read_history(client, name, &history);
    *unix_ms = hfi_history_last_success(&history);
    if (status == HF_OK && *unix_ms == 0)
        return hfi_fail(HF_NOT_FOUND, "no run of '%s' is known to have succeeded", name);
    return status;
}
