/* Each allocation fails in turn. Under AddressSanitizer this also shows that nothing leaks. */
#include <holdfast/admin.h>
#include <holdfast/async.h>
#include <holdfast/collection.h>
#include <holdfast/handle.h>
#include <holdfast/metrics.h>
#include <holdfast/once.h>
#include <holdfast/record.h>
#include <holdfast/task.h>
#include <holdfast/watch.h>
#include <poll.h>
#include <stdio.h>

#include "failing.h"
#include "test.h"

static void ignore_loss(hf_hold hold, void *arg)
{
    (void)hold, (void)arg;
}

static int ignore_lock(const hf_lock_info *lock, void *arg)
{
    (void)lock, (void)arg;
    return 0;
}

static hf_status work_under_lock(hf_client *client, const char *name, hf_hold hold)
{
    hf_record record = {0};
    hf_status status = hf_renew(hold);
    if (status == HF_OK)
        status = hf_set_label(hold, "new");
    const char *lacks = getenv("TEST_LACKS");
    bool has_records = !lacks || !strstr(lacks, "records");
    if (status == HF_OK && has_records)
        status = hf_record_put(client, name, "v", 1, HF_VERSION_ANY, hf_token(hold), NULL);
    if (status == HF_OK && has_records)
        status = hf_record_get(client, name, 0, &record);
    free(record.value);
    return status == HF_OK ? hf_inspect(client, name, ignore_lock, NULL) : status;
}

/* A name of its own, since a release that had no memory leaves its lock to expire. */
static const char *fresh_name(void)
{
    static int cycles;
    static char name[16];
    snprintf(name, sizeof name, "n%d", cycles++);
    return name;
}

static hf_status blocking_cycle(void)
{
    const char *name = fresh_name();
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.on_lost = ignore_loss;

    hf_client *client;
    hf_hold hold;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_lock(client, name, HF_TRY, &options, &hold);
    if (status == HF_OK) {
        status = work_under_lock(client, name, hold);
        hf_status unlocked = hf_unlock(hold);
        status = status == HF_OK ? unlocked : status;
    }
    hf_close(client);
    return status;
}

static void ignore_activity(const hf_activity *activity, void *arg)
{
    (void)activity, (void)arg;
}

/* Whatever fails, a start that returned HF_OK must give its event. */
static hf_status await(hf_events *events, hf_event_kind kind, void *tag, hf_hold *hold)
{
    const hf_event *event;
    while (!(event = hf_events_next(events)))
        assert_int_equal(
            poll(&(struct pollfd){.fd = hf_events_fd(events), .events = POLLIN}, 1, 60000), 1);
    assert_true(event->kind == kind && event->tag == tag);
    assert_int_equal(*event->message == '\0', event->status == HF_OK);
    *hold = event->hold;
    hf_task_free(event->task);
    return event->status;
}

/* Queues behind the caller's hold, is seen there, and is cancelled. */
static hf_status wait_and_cancel(hf_client *client, hf_events *events, const char *name)
{
    hf_request request;
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.label = "waiter";
    hf_status status = hf_lock_start(events, name, HF_FOREVER, &options, &request, &request);
    if (status != HF_OK)
        return status;
    status = hf_inspect(client, name, ignore_lock, NULL);
    hf_request_cancel(request);
    hf_status ended = await(events, HF_EVENT_LOCK, &request, &(hf_hold){0});
    assert_int_not_equal(ended, HF_OK);
    return ended == HF_CANCELLED ? status : ended;
}

static hf_status work_through_events(hf_client *client, hf_events *events, const char *name)
{
    hf_hold hold;
    hf_status status = hf_lock_start(events, name, HF_TRY, NULL, &hold, NULL);
    if (status == HF_OK)
        status = await(events, HF_EVENT_LOCK, &hold, &hold);
    if (status == HF_OK)
        status = wait_and_cancel(client, events, name);
    if (status != HF_OK)
        return status;
    status = hf_unlock_start(events, hold, &hold);
    if (status != HF_OK) {
        assert_ok(hf_check(hold));
        return status;
    }
    status = await(events, HF_EVENT_UNLOCK, &hold, &hold);
    /* This one is left for the shutdown and hf_events_free(). */
    return status == HF_OK ? hf_lock_start(events, name, HF_FOREVER, NULL, NULL, NULL) : status;
}

static hf_status events_cycle(void)
{
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.on_activity = ignore_activity;
    hf_client *client;
    hf_events *events = NULL;
    hf_status status = hf_open_with(getenv("TEST_STORE"), &options, &client);
    if (status == HF_OK)
        status = hf_events_new(client, &events);
    if (status == HF_OK)
        status = work_through_events(client, events, fresh_name());
    hf_shutdown(client);
    hf_events_free(events);
    hf_close(client);
    return status;
}

/* Whatever fails, a lock that is held must not pass for free. */
static int stop_watching(hf_status status, const hf_lock_info *lock, void *arg)
{
    (void)arg;
    assert_true(status == HF_OK && lock->holders == 1);
    return 1;
}

static hf_status watch_cycle(void)
{
    const char *name = fresh_name();
    hf_client *client;
    hf_hold hold;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_lock(client, name, HF_TRY, NULL, &hold);
    if (status == HF_OK)
        status = hf_watch(client, name, HF_FOREVER, NULL, stop_watching, NULL);
    hf_close(client);
    return status;
}

static hf_status permits_cycle(void)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.mode = HF_SHARED;
    options.limit = 4;
    options.permits = 3;
    hf_client *client;
    hf_hold hold;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_lock(client, fresh_name(), HF_TRY, &options, &hold);
    if (status == HF_OK)
        status = hf_renew(hold);
    if (status == HF_OK)
        status = hf_unlock(hold);
    hf_close(client);
    return status;
}

static hf_status handle_cycle(void)
{
    const char *name = fresh_name();
    char handle[HF_HANDLE_SIZE];
    hf_client *client;
    hf_hold hold;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_lock_by_id(client, name, "id", HF_TRY, NULL, handle, NULL);
    if (status == HF_OK)
        status = hf_attach(client, handle, NULL, &hold);
    if (status == HF_OK)
        status = hf_detach(hold, handle);
    if (status == HF_OK)
        status = hf_release_by_id(client, name, "id", NULL);
    hf_close(client);
    return status;
}

static hf_status work_on_tasks(hf_client *client, hf_events *events, const char *queue)
{
    hf_hold hold;
    hf_task *task = NULL;
    hf_status status = hf_task_add_start(events, queue, "v", 1, NULL, &hold, NULL);
    if (status == HF_OK)
        status = await(events, HF_EVENT_TASK_ADDED, &hold, &hold);
    if (status == HF_OK)
        status = hf_task_take(client, queue, HF_TRY, NULL, &task);
    if (status == HF_OK)
        status = hf_task_put_back(task->hold);
    hf_task_free(task);
    if (status == HF_OK)
        status = hf_task_take_start(events, queue, HF_TRY, NULL, &hold, NULL);
    if (status == HF_OK)
        status = await(events, HF_EVENT_TASK, &hold, &hold);
    return status == HF_OK ? hf_task_finish(hold) : status;
}

static hf_status tasks_cycle(void)
{
    hf_client *client;
    hf_events *events = NULL;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_events_new(client, &events);
    if (status == HF_OK)
        status = work_on_tasks(client, events, fresh_name());
    hf_events_free(events);
    hf_close(client);
    return status;
}

static int ignore_element(const void *data, size_t size, void *arg)
{
    (void)data, (void)size, (void)arg;
    return 0;
}

static hf_status collections_cycle(void)
{
    const char *name = fresh_name();
    hf_client *client;
    hf_element element = {0};
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_queue_push(client, name, HF_BACK, "v", 1);
    if (status == HF_OK)
        status = hf_list_range(client, name, 0, -1, ignore_element, NULL);
    if (status == HF_OK)
        status = hf_queue_pop(client, name, HF_FRONT, HF_TRY, NULL, &element);
    free(element.data);
    hf_close(client);
    return status;
}

static hf_status metrics_cycle(void)
{
    hf_client *client;
    char *text = NULL;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_metrics(client, NULL, &text);
    assert_int_equal(status == HF_OK, text && strstr(text, "\nholdfast_queue_tasks{"));
    free(text);
    hf_close(client);
    return status;
}

static int ignore_run(const hf_run_info *run, void *arg)
{
    (void)run, (void)arg;
    return 0;
}

static hf_status runs_cycle(void)
{
    const char *name = fresh_name();
    hf_client *client;
    hf_hold hold;
    hf_run run;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_lock_once_wait(client, name, "p", HF_FOREVER, NULL, &hold);
    if (status == HF_OK)
        status = hf_run_begin(client, name, "p", hf_token(hold), 0, &run);
    if (status == HF_OK)
        status = hf_once_history(client, name, ignore_run, NULL);
    if (status == HF_OK)
        status = hf_run_end(&run, HF_RUN_NOT_STARTED, 0);
    hf_close(client);
    return status;
}

static void fail_each_in_turn(hf_status (*cycle)(void), bool for_good)
{
    assert_ok(cycle());
    find_our_code();
    int refusals = 0;
    for (long nth = 1;; nth++) {
        fail_allocation(nth, for_good);
        hf_status status = cycle();
        if (!stop_failing()) {
            assert_ok(status);
            break;
        }
        /* With no memory for its reply, a write may well have applied. */
        if (status != HF_OK && status != HF_IN_DOUBT)
            assert_status(status, HF_NO_MEMORY);
        refusals += status == HF_NO_MEMORY;
    }
    assert_true(refusals >= 8);
}

TEST(one_failed_allocation_is_reported_or_survived)
{
    fail_each_in_turn(blocking_cycle, false);
}

TEST(memory_that_runs_out_for_good_is_reported)
{
    fail_each_in_turn(blocking_cycle, true);
}

TEST(one_failed_allocation_loses_no_event)
{
    fail_each_in_turn(events_cycle, false);
}

TEST(memory_that_runs_out_for_good_loses_no_event)
{
    fail_each_in_turn(events_cycle, true);
}

TEST(one_failed_allocation_in_a_watch_is_reported_or_survived)
{
    fail_each_in_turn(watch_cycle, false);
}

TEST(one_failed_allocation_with_a_handle_is_reported_or_survived)
{
    fail_each_in_turn(handle_cycle, false);
}

TEST(one_failed_allocation_with_permits_is_reported_or_survived)
{
    fail_each_in_turn(permits_cycle, false);
}

TEST(one_failed_allocation_in_a_task_is_reported_or_survived)
{
    fail_each_in_turn(tasks_cycle, false);
}

TEST(one_failed_allocation_in_a_collection_is_reported_or_survived)
{
    fail_each_in_turn(collections_cycle, false);
}

TEST(one_failed_allocation_leaves_no_metrics_out)
{
    hf_client *client;
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    assert_ok(hf_task_add(client, "q", "v", 1, NULL, NULL));
    hf_close(client);
    fail_each_in_turn(metrics_cycle, false);
}

TEST(one_failed_allocation_in_a_run_is_reported_or_survived)
{
    fail_each_in_turn(runs_cycle, false);
}
