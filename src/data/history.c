/* The record is text: a heading, and then a line for each run, newest first.
 *
 *     history1 NAME
 *     ID USES STATUS CODE START END TOKEN PID HOST PERIOD
 *
 * USES says what uses up the period: "start" or "success". */
#include "data/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "data/record.h"

#define HEADING "history1 "

enum { LINE_SIZE = 1024, WRITE_ATTEMPTS = 3, LONGEST_PAUSE_MS = 100 };

static const char *const status_words[] = {
    [HF_RUN_SUCCEEDED] = "succeeded", [HF_RUN_FAILED] = "failed",
    [HF_RUN_KILLED] = "killed",       [HF_RUN_LOST] = "lost",
    [HF_RUN_MAX_HOLD] = "max-hold",   [HF_RUN_NOT_STARTED] = "not-started",
    [HF_RUN_RUNNING] = "running",     [HF_RUN_UNFINISHED] = "unfinished",
    [HF_RUN_UNKNOWN] = "unknown",
};

const char *hf_run_status_text(hf_run_status status)
{
    return status_words[(unsigned)status < HF_RUN_UNKNOWN ? status : HF_RUN_UNKNOWN];
}

/* A word from a later release is HF_RUN_UNKNOWN. */
static hf_run_status status_of(const char *word)
{
    for (hf_run_status status = HF_RUN_SUCCEEDED; status < HF_RUN_UNKNOWN; status++)
        if (strcmp(word, status_words[status]) == 0)
            return status;
    return HF_RUN_UNKNOWN;
}

static bool is_time(int64_t ms)
{
    return ms >= 0 && ms <= HFI_LAST_UNIX_MS;
}

static bool parse_run(char *line, struct hfi_run *run)
{
    enum { ID, USES, STATUS, CODE, START, END, TOKEN, PID, HOST, FIELDS };
    const char *fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = strsep(&line, " ");
    if (!line)
        return false;
    *run = (struct hfi_run){.id = fields[ID],
                            .retries = strcmp(fields[USES], "success") == 0,
                            .status = status_of(fields[STATUS]),
                            .host = fields[HOST],
                            .period = line};
    return hfi_parse_int(fields[CODE], &run->code) && hfi_parse_int(fields[PID], &run->pid) &&
           hfi_parse_int(fields[START], &run->start_ms) && is_time(run->start_ms) &&
           hfi_parse_int(fields[END], &run->end_ms) && is_time(run->end_ms) &&
           hfi_parse_int(fields[TOKEN], &run->token) && run->token > 0;
}

static bool parse(struct hfi_history *history)
{
    char *rest = history->record.value;
    if (strlen(rest) != history->record.size || strncmp(rest, HEADING, strlen(HEADING)) != 0)
        return false;
    history->name = strsep(&rest, "\n") + strlen(HEADING);
    while (rest && *rest && history->count <= HFI_RUNS_KEPT) {
        char *line = strsep(&rest, "\n");
        if (!parse_run(line, &history->runs[history->count++]))
            return false;
    }
    return rest && !*rest;
}

hf_status hfi_history_read(hf_client *client, const char *key, struct hfi_history *history,
                           const struct hfi_call *call)
{
    *history = (struct hfi_history){0};
    hf_status status = hfi_record_get_within(client, key, 0, &history->record, call);
    if (status != HF_OK || parse(history))
        return status == HF_NOT_FOUND ? HF_OK : status;
    history->name = NULL;
    history->count = 0;
    return hfi_record_is_foreign(key);
}

hf_status hfi_history_of(hf_client *client, const char *name, struct hfi_history *history,
                         const struct hfi_call *call)
{
    char key[HF_NAME_MAX + 1];
    hfi_record_key(key, HFI_HISTORY_KIND, name);
    return hfi_history_read(client, key, history, call);
}

void hfi_history_free(struct hfi_history *history)
{
    free(history->record.value);
}

const struct hfi_run *hfi_history_find(const struct hfi_history *history, const char *id)
{
    for (size_t i = 0; i < history->count; i++)
        if (strcmp(history->runs[i].id, id) == 0)
            return &history->runs[i];
    return NULL;
}

static const struct hfi_run *last_success(const struct hfi_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->runs[i].status == HF_RUN_SUCCEEDED)
            return &history->runs[i];
    return NULL;
}

int64_t hfi_history_last_success(const struct hfi_history *history)
{
    const struct hfi_run *run = last_success(history);
    return run ? run->end_ms : 0;
}

/* Writes less than LINE_SIZE bytes, and returns their end. */
static char *print_run(char *at, const struct hfi_run *run)
{
    return at + sprintf(at,
                        "%.32s %s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
                        " %.255s %.255s\n",
                        run->id, run->retries ? "success" : "start", status_words[run->status],
                        run->code, run->start_ms, run->end_ms, run->token, run->pid, run->host,
                        run->period);
}

/* Old runs go only when one is added. So a success that then turns out to have lost its lock has
 * not pushed out the one before it. */
static char *print_runs(char *at, const struct hfi_history *history, const struct hfi_run *run)
{
    const struct hfi_run *replaced = hfi_history_find(history, run->id);
    const struct hfi_run *success = last_success(history);
    if (!replaced)
        at = print_run(at, run);
    for (size_t i = 0; i < history->count; i++) {
        const struct hfi_run *old = &history->runs[i];
        if (replaced || i + 1 < HFI_RUNS_KEPT || old == success)
            at = print_run(at, old == replaced ? run : old);
    }
    return at;
}

/* HF_CONFLICT if another writer came between. */
static hf_status try_put(hf_client *client, const char *name, const struct hfi_run *run,
                         const struct hfi_call *call)
{
    char key[HF_NAME_MAX + 1];
    hfi_record_key(key, HFI_HISTORY_KIND, name);
    HFI_CLEANUP(hfi_history_free) struct hfi_history history;
    hf_status status = hfi_history_read(client, key, &history, call);
    if (status != HF_OK)
        return status;
    char *text = malloc((history.count + 2) * LINE_SIZE);
    if (!text)
        return hfi_no_memory();
    char *end = print_runs(text + sprintf(text, HEADING "%s\n", name), &history, run);
    status =
        hf_record_put(client, key, text, (size_t)(end - text), history.record.version, 0, NULL);
    free(text);
    return status;
}

hf_status hfi_history_put(hf_client *client, const char *name, const struct hfi_run *run)
{
    for (unsigned attempt = 0, doubts = 0;; attempt++) {
        struct hfi_call call = hfi_store_call(client->store);
        hf_status status = try_put(client, name, run, &call);
        if (status != HF_CONFLICT && (status != HF_IN_DOUBT || ++doubts == WRITE_ATTEMPTS))
            return status;
        hfi_back_off(attempt, LONGEST_PAUSE_MS, &call);
    }
}
