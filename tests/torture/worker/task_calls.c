#include "task_calls.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { FRAIL_ATTEMPTS = 2, ENDLESS_ATTEMPTS = 1000, RETRY_DELAY_MS = 20 };

static int64_t timeout_ms;

void task_calls_init(const char *url)
{
    const char *parameter = strstr(url, "&timeout=");
    if (parameter)
        timeout_ms = (int64_t)(strtod(parameter + strlen("&timeout="), NULL) * 1000);
}

/* FNV-1a */
uint64_t digest(const void *data, size_t size)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return sum;
}

static void name_task(struct turn *turn, const char *queue, const char *id)
{
    char name[sizeof turn->name]; /* `queue` may be the turn's own name */
    snprintf(name, sizeof name, "%.20s#%.40s", queue, id);
    memcpy(turn->name, name, sizeof name);
}

hf_status add(struct addition *addition, hf_events *events)
{
    struct turn *turn = &addition->turn;
    void *value = malloc(addition->size);
    if (!value || getrandom(value, addition->size, 0) < 0)
        die("cannot make a value");
    name_task(turn, addition->queue, addition->id);
    snprintf(turn->facts, sizeof turn->facts, "value=%" PRIx64 " api=%s ",
             digest(value, addition->size), events ? "events" : "blocking");
    addition->started = now();
    note(turn, "add-offer", HF_OK, addition->started, addition->delay_ms);

    char id[HF_TASK_ID_SIZE] = "";
    hf_task_add_options options = HF_TASK_ADD_OPTIONS_INIT;
    options.id = *addition->id ? addition->id : NULL;
    options.delay_ms = addition->delay_ms;
    const char *queue = addition->queue;
    hf_status status =
        events ? hf_task_add_start(events, queue, value, addition->size, &options, addition, id)
               : hf_task_add(turn->client, queue, value, addition->size, &options, id);
    free(value);
    name_task(turn, queue, id);
    if (!events)
        note(turn, "add", status, addition->started, timeout_ms);
    return status;
}

void note_added(struct addition *addition, const hf_event *event)
{
    note_event(&addition->turn, "add", event, addition->started, timeout_ms);
}

static int64_t attempts_on(const char *queue)
{
    return strcmp(queue, STEADY_QUEUE) == 0 ? ENDLESS_ATTEMPTS : FRAIL_ATTEMPTS;
}

hf_task_options ask_for_task(struct turn *turn, const char *queue)
{
    *turn = (struct turn){turn->client, turn->thread, .options = HF_LOCK_OPTIONS_INIT};
    snprintf(turn->name, sizeof turn->name, "%s", queue);
    note(turn, "ask", HF_OK, now(), 0);
    hf_task_options options = HF_TASK_OPTIONS_INIT;
    options.attempts = attempts_on(queue);
    options.retry_delay_ms = RETRY_DELAY_MS;
    return options;
}

void note_take(struct turn *turn, const char *kind, hf_status status, hf_task *task,
               const hf_event *event, int64_t start, int64_t wait_ms)
{
    if (status == HF_OK) {
        turn->hold = task->hold;
        turn->token = hf_token(task->hold);
        snprintf(turn->facts, sizeof turn->facts,
                 "value=%" PRIx64 " attempt=%" PRId64 " of=%" PRId64 " lease=%" PRId64 " retry=%d ",
                 digest(task->data, task->size), task->attempt, attempts_on(turn->name),
                 hf_lease_ms(task->hold), RETRY_DELAY_MS);
        name_task(turn, turn->name, task->id);
    }
    if (event)
        note_event(turn, kind, event, start, wait_ms);
    else
        note(turn, kind, status, start, wait_ms);
    *turn->facts = '\0';
    hf_task_free(task);
    if (status == HF_OK)
        check(turn);
}

hf_status take(struct turn *turn, const char *queue, int64_t wait_ms, int64_t max_hold_ms,
               bool drain)
{
    hf_task_options options = ask_for_task(turn, queue);
    options.max_hold_ms = max_hold_ms;
    options.drain = drain;
    hf_task *task;
    int64_t start = now();
    hf_status status = hf_task_take(turn->client, queue, wait_ms, &options, &task);
    note_take(turn, drain ? "take-last" : "take", status, task, NULL, start, wait_ms);
    return status;
}

void leave_task(struct turn *turn, enum outcome outcome)
{
    static const char *const names[] = {"finish", "fail", "put-back", "unlock"};
    snprintf(turn->facts, sizeof turn->facts, "by=%s ", names[outcome]);
    note(turn, "leave", HF_OK, now(), 0);
}

hf_status end_task(struct turn *turn, enum outcome outcome)
{
    int64_t start = now();
    leave_task(turn, outcome);
    hf_status status = outcome == FINISH     ? hf_task_finish(turn->hold)
                       : outcome == FAIL     ? hf_task_fail(turn->hold, "on purpose")
                       : outcome == PUT_BACK ? hf_task_put_back(turn->hold)
                                             : hf_unlock(turn->hold);
    note(turn, "unlock", status, start, 0);
    return status;
}

hf_status start_ending_task(struct turn *turn, enum outcome outcome, hf_events *events, void *tag)
{
    leave_task(turn, outcome);
    return outcome == FINISH     ? hf_task_finish_start(events, turn->hold, tag)
           : outcome == FAIL     ? hf_task_fail_start(events, turn->hold, "on purpose", tag)
           : outcome == PUT_BACK ? hf_task_put_back_start(events, turn->hold, tag)
                                 : hf_unlock_start(events, turn->hold, tag);
}

hf_status drain(struct turn *turn, const char *queue, int64_t wait_ms)
{
    for (int64_t end = now() + wait_ms * MS; now() < end;) {
        hf_status status = take(turn, queue, 250, 0, true);
        if (status == HF_NOT_FOUND)
            return HF_OK;
        if (status == HF_OK)
            end_task(turn, FINISH);
    }
    return HF_BUSY;
}

static int note_listed(const hf_task_info *task, void *arg)
{
    static const char *const states[] = {"ready", "delayed", "running", "dead"};
    struct turn turn = *(const struct turn *)arg;
    snprintf(turn.facts, sizeof turn.facts, "state=%s of=%" PRId64 " ", states[task->state],
             attempts_on(turn.name));
    name_task(&turn, turn.name, task->id);
    note(&turn, "listed", HF_OK, now(), task->attempts);
    return 0;
}

hf_status take_census(struct turn *turn, const char *queue)
{
    *turn = (struct turn){turn->client, turn->thread, .options = HF_LOCK_OPTIONS_INIT};
    snprintf(turn->name, sizeof turn->name, "%s", queue);
    int64_t start = now();
    hf_status status = HF_OK;
    for (int state = 0; state < HF_TASK_STATES && status == HF_OK; state++)
        status = hf_task_list(turn->client, queue, (hf_task_state)state, note_listed, turn);
    note(turn, "census", status, start, 0);
    return status;
}
