/* Tasks through <holdfast/async.h>. */
#include "queue.h"

static void start_add(hf_events *events, const char *id, size_t number)
{
    char value[32];
    snprintf(value, sizeof value, "%s", id);
    hf_task_add_options options = {sizeof options, value, 0};
    assert_ok(hf_task_add_start(events, QUEUE, value, strlen(id), &options, tag(number), NULL));
    memset(value, '?', sizeof value); /* it has been copied */
}

static hf_hold expect_task(hf_events *events, size_t number, const char *id, int64_t attempt)
{
    const hf_event *event = expect(events, HF_EVENT_TASK, HF_OK, number);
    assert_string_equal(event->task->id, id);
    assert_string_equal(event->task->data, id);
    assert_int_equal(event->task->attempt, attempt);
    assert_memory_equal(&event->task->hold, &event->hold, sizeof(hf_hold));
    hf_task_free(event->task);
    return event->hold;
}

TEST(an_event_loop_adds_in_order_and_works_as_blocking_calls_do)
{
    hf_client *client = open_client(0);
    hf_events *events = open_events(client);
    start_add(events, "a", 1);
    start_add(events, "b", 2);
    start_add(events, "a", 3);
    start_add(events, "c", 4);
    for (size_t i = 1; i <= 4; i++)
        expect(events, HF_EVENT_TASK_ADDED, i == 3 ? HF_CONFLICT : HF_OK, i);
    assert_string_equal(listed(client, HF_TASK_READY), "a b c ");

    hf_task_options once = last_attempt();
    assert_ok(hf_task_take_start(events, QUEUE, HF_TRY, &once, tag(5), NULL));
    assert_ok(hf_task_put_back_start(events, expect_task(events, 5, "a", 1), tag(6)));
    assert_ok(hf_task_take_start(events, QUEUE, HF_TRY, &once, tag(7), NULL));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 6);
    assert_ok(hf_task_fail_start(events, expect_task(events, 7, "a", 1), "why", tag(8)));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 8);
    assert_string_equal(first_in(client, HF_TASK_DEAD).reason, "why");

    assert_ok(hf_task_take_start(events, QUEUE, HF_TRY, NULL, tag(9), NULL));
    assert_ok(hf_task_finish_start(events, expect_task(events, 9, "b", 1), tag(10)));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 10);
    assert_ok(hf_task_take_start(events, QUEUE, HF_TRY, NULL, tag(11), NULL));
    assert_ok(hf_unlock_start(events, expect_task(events, 11, "c", 1), tag(12)));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 12);
    assert_counts(client, "1 0 0 1");
    deliver(client, usual(), "c", 2);
}

/* The first request is how a client learns which node of a cluster has the queue. */
TEST(adds_keep_their_order_while_the_client_finds_its_way)
{
    enum { EARLY = 500 };
    hf_client *client; /* not open_client(), which sends a ping */
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    hf_events *events = open_events(client);
    for (size_t i = 0; i < EARLY; i++)
        start_add(events, numbered(i), i);
    expect(events, HF_EVENT_TASK_ADDED, HF_OK, 0);
    start_add(events, "late", EARLY);
    for (size_t i = 1; i <= EARLY; i++)
        expect(events, HF_EVENT_TASK_ADDED, HF_OK, i);
    hf_close(client);
}

TEST(idle_takes_each_get_one_task_or_are_cancelled)
{
    enum { TAKES = 12 };
    hf_events *events = open_events(open_client(0));
    hf_request requests[TAKES];
    for (size_t i = 0; i < TAKES; i++)
        assert_ok(hf_task_take_start(events, QUEUE, HF_FOREVER, NULL, tag(i), &requests[i]));
    assert_quiet(events, 100);
    assert_ok(hf_request_cancel(requests[0]));
    expect(events, HF_EVENT_TASK, HF_CANCELLED, 0);

    hf_client *producer = open_client(0);
    for (size_t i = 1; i < TAKES; i++) {
        add_now(producer, numbered(i));
        const hf_event *event = next_event(events);
        assert_status(event->status, HF_OK);
        assert_string_equal(event->task->id, numbered(i));
        hf_task_free(event->task);
    }
    assert_counts(producer, "0 0 11 0");
}

TEST(a_task_that_the_program_never_saw_is_put_back)
{
    hf_client *client = open_client(0);
    hf_client *other = open_client(0);
    hf_task_options once = last_attempt();
    add_now(other, "a");
    for (int closing = 0; closing < 2; closing++) {
        hf_events *events;
        assert_ok(hf_events_new(client, &events));
        assert_ok(hf_task_take_start(events, QUEUE, HF_FOREVER, &once, NULL, NULL));
        assert_true(readable(hf_events_fd(events), PATIENCE_MS));
        assert_counts(other, "0 0 1 0");
        if (closing)
            close_client(client);
        hf_events_free(events);
        wait_until(strcmp(counts(other), "1 0 0 0") == 0);
    }
    deliver(other, usual(), "a", 1);
}

TEST(the_loss_of_a_task_is_an_event)
{
    hf_client *client = open_client(0);
    hf_events *events = open_events(client);
    add_now(client, "a");
    hf_task_options options = usual();
    options.max_hold_ms = SHORT_LEASE_MS;
    assert_ok(hf_task_take_start(events, QUEUE, PATIENCE_MS, &options, tag(1), NULL));
    hf_hold hold = expect_task(events, 1, "a", 1);
    assert_null(expect(events, HF_EVENT_LOST, HF_LOST, 1)->task);
    assert_ok(hf_task_finish_start(events, hold, tag(2)));
    expect(events, HF_EVENT_UNLOCK, HF_LOST, 2);
    deliver(client, usual(), "a", 2);
}

TEST(each_add_that_was_started_has_its_event_even_if_the_client_closes)
{
    enum { ADDS = 200 };
    hf_client *client = open_client(0);
    hf_events *events = open_events(client);
    add_now(client, "first");
    for (size_t i = 0; i < ADDS; i++)
        start_add(events, numbered(i), i);
    close_client(client);
    int64_t added = 1;
    int64_t in_doubt = 0;
    for (size_t i = 0; i < ADDS; i++) {
        const hf_event *event = next_event(events);
        assert_int_equal(number_of(event), i);
        added += event->status == HF_OK;
        in_doubt += event->status == HF_IN_DOUBT;
        if (event->status != HF_OK && event->status != HF_IN_DOUBT)
            assert_status(event->status, HF_CANCELLED);
    }
    int64_t in[HF_TASK_STATES];
    assert_ok(hf_task_count(open_client(0), QUEUE, in));
    assert_in_range(in[HF_TASK_READY], added, added + in_doubt);
    assert_in_range(in_doubt, 0, 1);
}
