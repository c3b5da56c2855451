/* A task's way from its add to its end. */
#include "queue.h"

TEST(ready_tasks_start_oldest_first_and_keep_their_place)
{
    hf_client *client = open_client(0);
    add_now(client, "c");
    assert_ok(add_later(client, "late", 1));
    assert_ok(add_later(client, "never", HOUR_MS));
    add_now(client, "b");
    add_now(client, "a");
    wait_until(strcmp(counts(client), "4 1 0 0") == 0);
    assert_string_equal(listed(client, HF_TASK_READY), "c late b a ");
    assert_in_range(first_in(client, HF_TASK_DELAYED).due_ms, HOUR_MS - PATIENCE_MS, HOUR_MS + 1);

    hf_hold first = deliver(client, usual(), "c", 1);
    hf_hold second = deliver(client, usual(), "late", 1);
    assert_counts(client, "2 1 2 0");
    assert_ok(hf_unlock(second));
    assert_ok(hf_task_put_back(first));
    hf_hold again = deliver(client, usual(), "c", 1);
    assert_true(hf_token(again) > hf_token(first));
    assert_ok(hf_task_finish(again));
    assert_status(hf_task_finish(again), HF_NOT_OWNER);
    assert_ok(hf_task_finish(deliver(client, usual(), "late", 2)));
    assert_ok(hf_task_finish(deliver(client, usual(), "b", 1)));
    assert_ok(hf_task_finish(deliver(client, usual(), "a", 1)));
    assert_status(hf_task_take(client, QUEUE, HF_TRY, NULL, &(hf_task *){0}), HF_BUSY);
    assert_error_has("no task of 'q' is ready");
    assert_counts(client, "0 1 0 0");
}

TEST(values_and_ids_come_back_as_they_were_given)
{
    static unsigned char value[HF_VALUE_MAX];
    for (size_t i = 0; i < sizeof value; i++)
        value[i] = (unsigned char)(i * 7);
    char longest[HF_NAME_MAX + 1] = "";
    memset(longest, 'x', HF_NAME_MAX);
    const char *ids[] = {NULL, NULL, "a", "A", "a ", "'\"; -- \\ %s {x} :é 007", longest};
    size_t sizes[] = {0, 1, 256, 2, 3, 4, sizeof value};

    hf_client *client = open_client(0);
    char given[COUNT(ids)][HF_TASK_ID_SIZE];
    for (size_t i = 0; i < COUNT(ids); i++) {
        hf_task_add_options options = {sizeof options, ids[i], 0};
        assert_ok(hf_task_add(client, longest, i ? value : NULL, sizes[i], &options, given[i]));
        assert_true(ids[i] ? strcmp(given[i], ids[i]) == 0 : *given[i]);
    }
    for (size_t i = 0; i < COUNT(ids); i++) {
        hf_task *task;
        assert_ok(hf_task_take(client, longest, HF_TRY, NULL, &task));
        assert_ok(hf_task_finish(task->hold));
        assert_string_equal(task->id, given[i]);
        assert_int_equal(task->size, sizes[i]);
        assert_memory_equal(task->data, value, sizes[i]);
        assert_int_equal(((const char *)task->data)[task->size], '\0');
        hf_task_free(task);
    }
}

TEST(an_id_is_not_added_again_until_it_is_finished_or_dead)
{
    hf_client *client = open_client(0);
    assert_ok(add_later(client, "delayed", HOUR_MS));
    assert_status(add_later(client, "delayed", 0), HF_CONFLICT);
    add_now(client, "a");
    assert_status(add_later(open_client(0), "a", 0), HF_CONFLICT);
    assert_error_has("already has the task 'a'");
    hf_hold first = deliver(client, usual(), "a", 1);
    assert_status(add_later(client, "a", 0), HF_CONFLICT);
    assert_ok(hf_task_finish(first));

    hf_task_add_options options = {sizeof options, "a", 0};
    assert_ok(hf_task_add(client, QUEUE, "old", 3, &options, NULL));
    hf_task *task;
    hf_task_options once = last_attempt();
    assert_ok(hf_task_take(client, QUEUE, HF_TRY, &once, &task));
    assert_true(hf_token(task->hold) > hf_token(first));
    assert_ok(hf_task_fail(task->hold, NULL));
    hf_task_free(task);
    assert_counts(client, "0 1 0 1");
    add_now(client, "a");
    assert_counts(client, "1 1 0 0");
    assert_ok(hf_task_finish(deliver(client, usual(), "a", 1)));
}

TEST(a_failed_task_is_retried_ever_later_and_then_kept_as_dead)
{
    hf_client *client = open_client(0);
    hf_task_options options = usual();
    options.attempts = 3;
    options.retry_delay_ms = 100;
    add_now(client, "a");
    hf_hold hold = deliver(client, options, "a", 1);
    for (int64_t attempt = 2, delay_ms = 100; attempt <= 3; attempt++, delay_ms *= 2) {
        int64_t failed = now_ms();
        assert_ok(hf_task_fail(hold, "early"));
        hold = deliver(client, options, "a", attempt);
        assert_true(now_ms() - failed >= delay_ms - 2);
    }
    assert_ok(hf_task_fail(hold, "disk\nfull \xff'"));
    assert_counts(client, "0 0 0 1");
    hf_task_info dead = first_in(client, HF_TASK_DEAD);
    assert_string_equal(dead.reason, "disk?full ?'");
    assert_true(dead.attempts == 3 && dead.size == 1 && dead.age_ms >= 298);

    int64_t count;
    assert_status(hf_task_retry(client, QUEUE, "b", &count), HF_NOT_FOUND);
    assert_ok(hf_task_retry(client, QUEUE, "a", &count));
    assert_int_equal(count, 1);
    assert_status(hf_task_discard(client, QUEUE, "a", NULL), HF_NOT_FOUND);
    options.retry_delay_ms = HOUR_MS - 1000000;
    assert_ok(hf_unlock(deliver(client, options, "a", 1)));
    assert_ok(hf_task_fail(deliver(client, options, "a", 2), "again"));
    assert_in_range(first_in(client, HF_TASK_DELAYED).due_ms, HOUR_MS - PATIENCE_MS, HOUR_MS + 1);
}

TEST(dead_tasks_are_listed_retried_and_discarded_past_a_page)
{
    enum { TASKS = 140 };
    hf_client *client = open_client(0);
    static char ids[TASKS * 8];
    for (size_t i = 0, at = 0; i < TASKS; i++) {
        add_now(client, numbered(i));
        assert_ok(hf_task_fail(deliver(client, last_attempt(), numbered(i), 1), NULL));
        at += (size_t)snprintf(ids + at, sizeof ids - at, "%s ", numbered(i));
    }
    assert_string_equal(listed(client, HF_TASK_DEAD), ids);
    int64_t count;
    assert_ok(hf_task_retry(client, QUEUE, NULL, &count));
    assert_int_equal(count, TASKS);
    assert_string_equal(listed(client, HF_TASK_READY), ids);

    for (size_t i = 0; i < 3; i++)
        assert_ok(hf_unlock(deliver(client, last_attempt(), numbered(i), 1)));
    assert_ok(hf_task_discard(client, QUEUE, numbered(1), NULL));
    assert_string_equal(listed(client, HF_TASK_DEAD), "/n0 /n2 ");
    assert_ok(hf_task_discard(client, QUEUE, NULL, &count));
    assert_int_equal(count, 2);
    assert_ok(hf_task_retry(client, QUEUE, NULL, &count));
    assert_int_equal(count, 0);
    assert_counts(client, "137 0 0 0");
}

TEST(a_drain_ends_once_only_dead_tasks_are_left)
{
    hf_client *client = open_client(0);
    hf_task_options drain = usual();
    drain.drain = 1;
    hf_task *task;
    assert_status(hf_task_take(client, QUEUE, PATIENCE_MS, &drain, &task), HF_NOT_FOUND);
    add_now(client, "a");
    hf_hold hold = deliver(client, last_attempt(), "a", 1);
    assert_status(hf_task_take(client, QUEUE, HF_TRY, &drain, &task), HF_BUSY);

    hf_events *events = open_events(client);
    assert_ok(hf_task_take_start(events, QUEUE, PATIENCE_MS, &drain, tag(1), NULL));
    assert_quiet(events, 50);
    assert_ok(hf_task_fail(hold, NULL));
    assert_null(expect(events, HF_EVENT_TASK, HF_NOT_FOUND, 1)->task);
    assert_ok(add_later(client, "b", HOUR_MS));
    assert_status(hf_task_take(client, QUEUE, HF_TRY, &drain, &task), HF_BUSY);
}

TEST(a_queue_is_unrelated_to_other_queues_and_to_the_lock_of_its_name)
{
    hf_client *client = open_client(0);
    hf_hold lock = take(client, QUEUE, exclusive());
    add_now(client, "a");
    assert_status(hf_task_take(client, "Q", HF_TRY, NULL, &(hf_task *){0}), HF_BUSY);
    hf_hold hold = deliver(client, usual(), "a", 1);
    assert_status(hf_task_finish(lock), HF_INVALID);
    assert_ok(hf_unlock(lock));
    assert_int_equal(count_claims(client, QUEUE), 0);
    assert_ok(probe(client, QUEUE, exclusive()));
    assert_ok(hf_task_finish(hold));
}

TEST(bad_input_is_refused_and_changes_nothing)
{
    hf_client *client = open_client(0);
    char id[HF_TASK_ID_SIZE] = "stale";
    assert_status(hf_task_add(client, "", "v", 1, NULL, id), HF_INVALID);
    assert_string_equal(id, "");
    assert_status(hf_task_add(NULL, QUEUE, "v", 1, NULL, id), HF_INVALID);
    assert_status(hf_task_add(client, QUEUE, NULL, 1, NULL, id), HF_INVALID);
    assert_status(hf_task_add(client, QUEUE, "v", HF_VALUE_MAX + 1, NULL, id), HF_INVALID);
    assert_error_has("512 KiB");
    assert_status(hf_task_add(client, QUEUE, "v", 1, &(hf_task_add_options){0}, id), HF_INVALID);
    assert_status(add_later(client, "a\n", 0), HF_INVALID);
    assert_status(add_later(client, "a", -1), HF_INVALID);
    assert_status(add_later(client, "a", HF_TASK_DELAY_MAX_MS + 1), HF_INVALID);
    assert_counts(client, "0 0 0 0");

    assert_ok(add_later(client, "far", HF_TASK_DELAY_MAX_MS));
    add_now(client, "a");
    hf_task_options bad[] = {{sizeof *bad, .attempts = -1},
                             {sizeof *bad, .attempts = INT64_MAX},
                             {sizeof *bad, .retry_delay_ms = -1},
                             {sizeof *bad, .lease_ms = 1}};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_status(hf_task_take(client, QUEUE, HF_TRY, &bad[i], &(hf_task *){0}), HF_INVALID);
    assert_status(hf_task_take(client, QUEUE, HF_TRY, NULL, NULL), HF_INVALID);
    assert_status(hf_task_list(client, QUEUE, HF_TASK_STATES, NULL, NULL), HF_INVALID);
    assert_status(hf_task_retry(client, QUEUE, "", NULL), HF_INVALID);
    assert_counts(client, "1 1 0 0");
}

TEST(a_store_without_tasks_says_so)
{
    hf_client *client = open_client(0);
    assert_status(add_later(client, "a", 0), HF_UNSUPPORTED);
    assert_error_has("task queues need Redis");
    assert_status(hf_task_take(client, QUEUE, HF_TRY, NULL, &(hf_task *){0}), HF_UNSUPPORTED);
    assert_status(hf_task_take_start(open_events(client), QUEUE, 1, NULL, NULL, NULL),
                  HF_UNSUPPORTED);
}
