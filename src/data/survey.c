#include "data/survey.h"

#include <holdfast/metrics.h>
#include <stdlib.h>

#include "data/names.h"
#include "store/unreadable.h"

enum { MINUTE_MS = 60000 };

/* Ages rank in whole minutes, so that the choice among young holds does not change each time. */
static int add_lock(const hf_lock_info *lock, void *arg)
{
    struct hfi_survey *survey = arg;
    int64_t oldest_ms = -1;
    int64_t lease_left_ms = -1;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next) {
        if (!claim->held)
            continue;
        oldest_ms = hfi_max(oldest_ms, claim->held_ms);
        lease_left_ms = hfi_max(lease_left_ms, claim->lease_left_ms);
    }
    survey->oldest_hold_ms = hfi_max(survey->oldest_hold_ms, oldest_ms);

    struct hfi_shortlist_entry *entry = hfi_shortlist_add(&survey->locks, lock->name);
    entry->urgency[0] = (int64_t)lock->waiters;
    entry->urgency[1] = oldest_ms / MINUTE_MS;
    entry->values[HFI_LOCK_HOLDERS] = (int64_t)lock->holders;
    entry->values[HFI_LOCK_WAITERS] = (int64_t)lock->waiters;
    entry->values[HFI_LOCK_OLDEST_HOLD_MS] = oldest_ms;
    entry->values[HFI_LOCK_LEASE_LEFT_MS] = lease_left_ms;
    return 0;
}

static int add_job(const char *name, int64_t last_success_ms, void *arg)
{
    struct hfi_shortlist_entry *entry = hfi_shortlist_add(&((struct hfi_survey *)arg)->jobs, name);
    entry->urgency[0] = -last_success_ms;
    entry->values[HFI_JOB_LAST_SUCCESS_MS] = last_success_ms;
    return 0;
}

static int add_queue(const char *name, const int64_t counts[HF_TASK_STATES], void *arg)
{
    struct hfi_shortlist_entry *entry =
        hfi_shortlist_add(&((struct hfi_survey *)arg)->queues, name);
    entry->urgency[0] = counts[HF_TASK_DEAD] > 0;
    entry->urgency[1] = counts[HF_TASK_READY];
    for (size_t state = 0; state < HF_TASK_STATES; state++)
        entry->values[state] = counts[state];
    return 0;
}

static int note_first_age(const hf_task_info *task, void *age_ms)
{
    *(int64_t *)age_ms = task->age_ms;
    return 1;
}

/* Listing tasks may store those that are overdue in their next state. A user who may only read does
 * without the ages, and so does a queue whose first task is unreadable. */
static hf_status find_oldest_ready(hf_client *client, struct hfi_shortlist *queues)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < queues->count; i++) {
        struct hfi_shortlist_entry *queue = &queues->entries[i];
        int64_t *age_ms = &queue->values[HFI_QUEUE_OLDEST_READY_MS];
        *age_ms = -1;
        if (status != HF_DENIED && queue->values[HF_TASK_READY] > 0)
            status = hf_task_list(client, queue->name, HF_TASK_READY, note_first_age, age_ms);
        if (status != HF_OK && !hfi_is_unreadable(status))
            return status;
    }
    return HF_OK;
}

hf_status hfi_survey_take(struct hfi_survey *survey, hf_client *client, const char *prefix)
{
    *survey = (struct hfi_survey){0};
    hf_status status = hfi_shortlist_init(&survey->locks, HF_METRICS_NAMES_MAX);
    if (status == HF_OK)
        status = hfi_shortlist_init(&survey->jobs, HF_METRICS_NAMES_MAX);
    if (status == HF_OK)
        status = hfi_shortlist_init(&survey->queues, HF_METRICS_NAMES_MAX);
    if (status == HF_OK)
        status = hfi_each_lock(client, prefix, &survey->unreadable_locks, add_lock, survey);
    if (status == HF_OK)
        status = hfi_each_job(client, prefix, &survey->unreadable_jobs, add_job, survey);
    if (status == HF_OK)
        status = hfi_each_queue(client, prefix, &survey->unreadable_queues, add_queue, survey);
    if (status != HF_OK)
        return status;
    hfi_shortlist_close(&survey->locks);
    hfi_shortlist_close(&survey->jobs);
    hfi_shortlist_close(&survey->queues);
    return find_oldest_ready(client, &survey->queues);
}

void hfi_survey_free(struct hfi_survey *survey)
{
    free(survey->locks.entries);
    free(survey->jobs.entries);
    free(survey->queues.entries);
}
