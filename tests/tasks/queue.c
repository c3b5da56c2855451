#include "queue.h"

#include <inttypes.h>

hf_task_options usual(void)
{
    return (hf_task_options)HF_TASK_OPTIONS_INIT;
}

hf_task_options last_attempt(void)
{
    hf_task_options options = usual();
    options.attempts = 1;
    return options;
}

hf_status add_later(hf_client *client, const char *id, int64_t delay_ms)
{
    hf_task_add_options options = {sizeof options, id, delay_ms};
    return hf_task_add(client, QUEUE, id, strlen(id), &options, NULL);
}

hf_hold deliver(hf_client *client, hf_task_options options, const char *id, int64_t attempt)
{
    hf_task *task;
    assert_ok(hf_task_take(client, QUEUE, PATIENCE_MS, &options, &task));
    assert_string_equal(task->id, id);
    assert_string_equal(task->data, id);
    assert_int_equal(task->attempt, attempt);
    hf_hold hold = task->hold;
    hf_task_free(task);
    return hold;
}

const char *counts(hf_client *client)
{
    static char text[96];
    int64_t in[HF_TASK_STATES];
    assert_ok(hf_task_count(client, QUEUE, in));
    snprintf(text, sizeof text, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, in[HF_TASK_READY],
             in[HF_TASK_DELAYED], in[HF_TASK_RUNNING], in[HF_TASK_DEAD]);
    return text;
}

static int print_id(const hf_task_info *task, void *stream)
{
    return fprintf(stream, "%s ", task->id) < 0;
}

const char *listed(hf_client *client, hf_task_state state)
{
    static char ids[16384];
    *ids = '\0';
    FILE *stream = fmemopen(ids, sizeof ids, "w");
    assert_ok(hf_task_list(client, QUEUE, state, print_id, stream));
    assert_int_equal(fclose(stream), 0);
    return ids;
}

static int keep(const hf_task_info *task, void *arg)
{
    static char texts[4][HF_NAME_MAX + 1];
    hf_task_info *copy = arg;
    *copy = *task;
    const char **strings[] = {&copy->id, &copy->reason, &copy->host, &copy->label};
    for (size_t i = 0; i < COUNT(strings); i++) {
        snprintf(texts[i], sizeof texts[i], "%s", *strings[i]);
        *strings[i] = texts[i];
    }
    return 1;
}

hf_task_info first_in(hf_client *client, hf_task_state state)
{
    hf_task_info task = {0};
    assert_ok(hf_task_list(client, QUEUE, state, keep, &task));
    assert_non_null(task.id);
    assert_int_equal(task.state, state);
    return task;
}
