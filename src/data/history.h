/* The record of a name's recent runs. */
#ifndef HOLDFAST_DATA_HISTORY_H
#define HOLDFAST_DATA_HISTORY_H

#include <holdfast/once.h>

#include "lock/client.h"

#define HFI_HISTORY_KIND "history"                /* for hfi_record_key() */
#define HFI_LAST_UNIX_MS INT64_C(253402300799999) /* the end of the year 9999 */

enum { HFI_RUNS_KEPT = 64 };

struct hfi_run {
    const char *id;
    bool retries;         /* it uses up its period only by succeeding */
    hf_run_status status; /* HF_RUN_UNFINISHED until it has ended */
    int64_t code;
    int64_t start_ms; /* 0 if unknown */
    int64_t end_ms;   /* likewise */
    int64_t token;
    int64_t pid;
    const char *host; /* USER@HOST */
    const char *period;
};

struct hfi_history {
    hf_record record; /* its value holds the strings */
    const char *name; /* NULL if there is no record */
    size_t count;
    struct hfi_run runs[HFI_RUNS_KEPT + 1]; /* newest first; the extra one is an old success */
};

/* An absent record has no runs. Free `history` whatever the result. */
hf_status hfi_history_read(hf_client *client, const char *key, struct hfi_history *history,
                           const struct hfi_call *call);
/* The same, by the lock's name. */
hf_status hfi_history_of(hf_client *client, const char *name, struct hfi_history *history,
                         const struct hfi_call *call);
void hfi_history_free(struct hfi_history *history);

/* NULL if no run has this id. */
const struct hfi_run *hfi_history_find(const struct hfi_history *history, const char *id);

/* When the last success ended, or 0. */
int64_t hfi_history_last_success(const struct hfi_history *history);

/* Replaces the run that has this one's id, or else adds it as the newest. */
hf_status hfi_history_put(hf_client *client, const char *name, const struct hfi_run *run);

#endif
