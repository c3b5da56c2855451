/* Writing a survey in Prometheus's text format. Every metric is a gauge. */
#include <holdfast/metrics.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "data/names.h"
#include "data/survey.h"

/* The text is written twice: first with no `data`, only to learn its size. */
struct page {
    const char *space;
    const char *prefix;
    char *data;
    size_t size;

    const char *metric; /* the one being written */
    bool in_seconds;    /* its values are given in milliseconds */
};

static const char *const states[HF_TASK_STATES] = {"ready", "delayed", "running", "dead"};

static void put_bytes(struct page *page, const char *bytes, size_t size)
{
    if (page->data)
        memcpy(page->data + page->size, bytes, size);
    page->size += size;
}

static void put(struct page *page, const char *text)
{
    put_bytes(page, text, strlen(text));
}

/* The value is printable, so it has no line end to escape. */
static void put_label(struct page *page, const char *before, const char *label, const char *value)
{
    put(page, before);
    put(page, label);
    put(page, "=\"");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            put(page, "\\");
        put_bytes(page, value, 1);
    }
    put(page, "\"");
}

static void begin_metric(struct page *page, const char *metric, const char *help)
{
    char lines[320];
    snprintf(lines, sizeof lines, "# HELP %s %s\n# TYPE %s gauge\n", metric, help, metric);
    put(page, lines);
    page->metric = metric;
    page->in_seconds = strstr(metric, "_seconds") != NULL;
}

/* `labels` has each label followed by its value, and then a NULL. An empty value is left out, and
 * so is a whole sample whose value is unknown. */
static void put_sample(struct page *page, const char *const *labels, int64_t value)
{
    if (value < 0)
        return;
    put(page, page->metric);
    put_label(page, "{", "namespace", page->space);
    for (; *labels; labels += 2)
        if (*labels[1])
            put_label(page, ",", labels[0], labels[1]);
    char end[32];
    if (page->in_seconds) /* %f would follow the program's locale */
        snprintf(end, sizeof end, "} %" PRId64 ".%03d\n", value / 1000, (int)(value % 1000));
    else
        snprintf(end, sizeof end, "} %" PRId64 "\n", value);
    put(page, end);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The prefix is a label, so that the totals of two prefixes can be scraped side by side. */
static void put_total(struct page *page, const char *metric, const char *help, int64_t value)
{
    begin_metric(page, metric, help);
    put_sample(page, LABELS("prefix", page->prefix), value);
}

static void put_each(struct page *page, const char *metric, const char *help,
                     const struct hfi_shortlist *list, const char *label, size_t value)
{
    if (list->count > 0)
        begin_metric(page, metric, help);
    for (size_t i = 0; i < list->count; i++)
        put_sample(page, LABELS(label, list->entries[i].name), list->entries[i].values[value]);
}

static int64_t name_count(const struct hfi_shortlist *list)
{
    return (int64_t)list->count + list->omitted;
}

static void put_locks(struct page *page, const struct hfi_shortlist *locks, int64_t oldest_hold_ms)
{
    put_total(page, "holdfast_locks", "Locks in use.", name_count(locks));
    put_total(page, "holdfast_holders", "Holders of all locks.",
              hfi_shortlist_sum(locks, HFI_LOCK_HOLDERS));
    put_total(page, "holdfast_waiters", "Waiters for all locks.",
              hfi_shortlist_sum(locks, HFI_LOCK_WAITERS));
    put_total(page, "holdfast_oldest_hold_seconds", "Age of the oldest hold of any lock.",
              oldest_hold_ms);
    put_each(page, "holdfast_lock_holders", "Holders of the lock.", locks, "name",
             HFI_LOCK_HOLDERS);
    put_each(page, "holdfast_lock_waiters", "Waiters for the lock.", locks, "name",
             HFI_LOCK_WAITERS);
    put_each(page, "holdfast_lock_oldest_hold_seconds", "Age of the lock's oldest hold.", locks,
             "name", HFI_LOCK_OLDEST_HOLD_MS);
    put_each(page, "holdfast_lock_lease_left_seconds",
             "Time until all the lock's holds have expired, unless they are renewed.", locks,
             "name", HFI_LOCK_LEASE_LEFT_MS);
}

static void put_jobs(struct page *page, const struct hfi_shortlist *jobs)
{
    put_total(page, "holdfast_jobs", "Scheduled jobs that have a history.", name_count(jobs));
    put_each(page, "holdfast_job_last_success_timestamp_seconds",
             "When the job last succeeded, or 0 if it never has.", jobs, "name",
             HFI_JOB_LAST_SUCCESS_MS);
}

static void put_queues(struct page *page, const struct hfi_shortlist *queues)
{
    put_total(page, "holdfast_queues", "Queues that have tasks.", name_count(queues));
    begin_metric(page, "holdfast_tasks", "Tasks in all queues.");
    for (size_t state = 0; state < HF_TASK_STATES; state++)
        put_sample(page, LABELS("prefix", page->prefix, "state", states[state]),
                   hfi_shortlist_sum(queues, state));
    if (queues->count > 0)
        begin_metric(page, "holdfast_queue_tasks", "Tasks in the queue.");
    for (size_t i = 0; i < queues->count; i++)
        for (size_t state = 0; state < HF_TASK_STATES; state++)
            put_sample(page, LABELS("queue", queues->entries[i].name, "state", states[state]),
                       queues->entries[i].values[state]);
    put_each(page, "holdfast_queue_oldest_ready_seconds",
             "Time since the queue's oldest ready task was added.", queues, "queue",
             HFI_QUEUE_OLDEST_READY_MS);
}

static void put_kinds(struct page *page, int64_t locks, int64_t jobs, int64_t queues)
{
    put_sample(page, LABELS("prefix", page->prefix, "kind", "locks"), locks);
    put_sample(page, LABELS("prefix", page->prefix, "kind", "jobs"), jobs);
    put_sample(page, LABELS("prefix", page->prefix, "kind", "queues"), queues);
}

static void put_survey(struct page *page, const struct hfi_survey *survey)
{
    page->size = 0;
    put_locks(page, &survey->locks, survey->oldest_hold_ms);
    put_jobs(page, &survey->jobs);
    put_queues(page, &survey->queues);
    begin_metric(page, "holdfast_omitted", "Names that are only in the totals.");
    put_kinds(page, survey->locks.omitted, survey->jobs.omitted, survey->queues.omitted);
    begin_metric(page, "holdfast_unreadable",
                 "Names that are in no other metric, not even the totals.");
    put_kinds(page, survey->unreadable_locks, survey->unreadable_jobs, survey->unreadable_queues);
    put_bytes(page, "", 1);
}

static hf_status write_text(const struct hfi_survey *survey, const char *space, const char *prefix,
                            char **text)
{
    struct page page = {.space = space, .prefix = prefix};
    put_survey(&page, survey);
    *text = page.data = malloc(page.size);
    if (!page.data)
        return hfi_no_memory();
    put_survey(&page, survey);
    return HF_OK;
}

hf_status hf_metrics(hf_client *client, const char *prefix, char **text)
{
    if (!text)
        return hfi_fail(HF_INVALID, "hf_metrics: the place for the text is NULL");
    *text = NULL;
    hf_status status = hfi_check_listing(client, &prefix);
    if (status != HF_OK)
        return status;
    struct hfi_survey survey;
    status = hfi_survey_take(&survey, client, prefix);
    if (status == HF_OK)
        status = write_text(&survey, client->store->space, prefix, text);
    hfi_survey_free(&survey);
    return status;
}
