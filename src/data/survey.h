/* Measuring the locks, scheduled jobs and task queues on a store, for hf_metrics(). */
#ifndef HOLDFAST_DATA_SURVEY_H
#define HOLDFAST_DATA_SURVEY_H

#include <holdfast/task.h>

#include "data/shortlist.h"

/* The values in each kind of entry. A queue's start with its counts, by hf_task_state. */
enum { HFI_LOCK_HOLDERS, HFI_LOCK_WAITERS, HFI_LOCK_OLDEST_HOLD_MS, HFI_LOCK_LEASE_LEFT_MS };
enum { HFI_JOB_LAST_SUCCESS_MS };
enum { HFI_QUEUE_OLDEST_READY_MS = HF_TASK_STATES };

struct hfi_survey {
    struct hfi_shortlist locks, jobs, queues;
    int64_t unreadable_locks, unreadable_jobs, unreadable_queues;
    int64_t oldest_hold_ms; /* of any lock, the omitted too */
};

/* The survey needs freeing even if this fails. */
hf_status hfi_survey_take(struct hfi_survey *survey, hf_client *client, const char *prefix);
void hfi_survey_free(struct hfi_survey *survey);

#endif
