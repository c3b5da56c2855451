/* Many requests at once, which share batches. */
#include <time.h>

#include "loop.h"

enum { CROWD = 2000 };

/* Reads one event for each tag below `count`, in any order. */
static void expect_each(hf_events *events, hf_event_kind kind, hf_status status, size_t count,
                        hf_hold *holds)
{
    bool seen[TAGS] = {false};
    for (size_t i = 0; i < count; i++) {
        const hf_event *event = next_event(events);
        size_t number = number_of(event);
        check_event(event, kind, status, number, __FILE__, __LINE__);
        assert_true(number < count && !seen[number]);
        seen[number] = true;
        if (holds)
            holds[number] = event->hold;
    }
}

TEST_NEEDING("queue", thousands_of_tries_are_not_busy_and_their_holds_and_waiters_need_few_threads)
{
    static hf_hold holds[CROWD];
    hf_client *client = open_client_with("timeout=60s&lease=60s", NULL);
    hf_events *events = open_events(client);
    size_t threads = count_entries("/proc/self/task");
    size_t fds = count_entries("/proc/self/fd");
    for (size_t i = 0; i < CROWD; i++)
        start(events, numbered(i), HF_TRY, exclusive(), i);
    expect_each(events, HF_EVENT_LOCK, HF_OK, CROWD, holds);

    /* One in ten waits on the store, behind the other client. The rest wait behind those. */
    hf_client *other = open_client_with("timeout=60s&lease=60s", NULL);
    hf_events *waiters = open_events(other);
    for (size_t i = 0; i < CROWD; i++)
        start(waiters, numbered(i % (CROWD / 10)), HF_FOREVER, exclusive(), i);
    for (size_t i = 0; i < CROWD / 10; i++)
        wait_until(count_claims(client, numbered(i)) == 2);
    assert_int_equal(info_of(client).holds, CROWD);
    assert_int_equal(info_of(other).waiters, CROWD);
    assert_in_range(count_entries("/proc/self/task"), 0, threads + 40);
    assert_in_range(count_entries("/proc/self/fd"), 0, fds + 100);
    assert_quiet(waiters, 0);

    for (size_t i = 0; i < CROWD; i++)
        assert_ok(hf_unlock_start(events, holds[i], tag(i)));
    expect_each(events, HF_EVENT_UNLOCK, HF_OK, CROWD, NULL);
    expect_each(waiters, HF_EVENT_LOCK, HF_OK, CROWD / 10, NULL); /* the first of each name */
    hf_shutdown(other);
}

TEST(a_backlog_of_short_waits_on_free_names_is_never_busy)
{
    enum { WAITS = 300 };
    hf_events *events = open_events(open_client(LONG_LEASE_MS));
    for (size_t i = 0; i < WAITS; i++)
        start(events, numbered(i), 1, exclusive(), i);
    for (size_t i = 0; i < WAITS; i++) {
        const hf_event *event = next_event(events);
        hf_status wanted = event->status == HF_OK ? HF_OK : HF_UNAVAILABLE;
        check_event(event, HF_EVENT_LOCK, wanted, number_of(event), __FILE__, __LINE__);
    }
}

/* The cut link keeps the requests together until the short ones have ended. */
TEST_NEEDING("shared", a_short_wait_a_cancel_or_a_refusal_does_not_cut_off_the_rest_of_a_batch)
{
    enum { PATIENT = 50, SHORT = 100, CANCELLED, REFUSED };
    hf_client *other = open_client(LONG_LEASE_MS);
    take(other, "pool", shared(2));
    hf_client *client = open_linked_client("timeout=60s");
    hf_events *events = open_events(client);
    hf_events *odd = open_events(client);
    tell_link("cut");
    hf_request request = {0};
    for (size_t i = 0; i < PATIENT; i++) {
        start(events, numbered(i), HF_TRY, exclusive(), i);
        if (i == PATIENT / 2) {
            start(odd, "short", 1, exclusive(), SHORT);
            request = start(odd, "cancelled", HF_FOREVER, exclusive(), CANCELLED);
            start(odd, "pool", HF_FOREVER, shared(3), REFUSED);
        }
    }
    expect(odd, HF_EVENT_LOCK, HF_UNAVAILABLE, SHORT);
    assert_ok(hf_request_cancel(request));
    expect(odd, HF_EVENT_LOCK, HF_CANCELLED, CANCELLED);
    assert_quiet(events, 20);

    tell_link("heal");
    int64_t began = now_ms();
    expect_each(events, HF_EVENT_LOCK, HF_OK, PATIENT, NULL);
    expect(odd, HF_EVENT_LOCK, HF_INVALID, REFUSED);
    take(other, "short", exclusive());
    take(other, "cancelled", exclusive());
    assert_in_range(now_ms() - began, 0, LONG_LEASE_MS / 2); /* withdrawn, not left to expire */
}

TEST(many_locks_in_flight_on_few_names_never_overlap)
{
    enum { NAMES = 20, EACH = 100 };
    hf_events *loops[2];
    for (size_t i = 0; i < COUNT(loops); i++)
        loops[i] = open_events(open_client(LONG_LEASE_MS));
    for (size_t i = 0; i < COUNT(loops) * EACH; i++)
        start(loops[i / NAMES % 2], numbered(i % NAMES), PATIENCE_MS, exclusive(), i % NAMES);

    int64_t tokens[NAMES] = {0};
    size_t unlocked = 0;
    for (int64_t give_up = now_ms() + PATIENCE_MS; unlocked < COUNT(loops) * EACH; sleep_ms(1)) {
        assert_true(now_ms() < give_up);
        hf_events *holder[NAMES] = {0};
        hf_hold holds[NAMES];
        for (size_t i = 0; i < COUNT(loops); i++) {
            for (const hf_event *event; (event = hf_events_next(loops[i]));) {
                size_t name = number_of(event);
                check_event(event, event->kind, HF_OK, name, __FILE__, __LINE__);
                unlocked += event->kind == HF_EVENT_UNLOCK;
                if (event->kind != HF_EVENT_LOCK)
                    continue;
                assert_null(holder[name]);
                assert_true(hf_token(event->hold) > tokens[name]);
                tokens[name] = hf_token(event->hold);
                holder[name] = loops[i];
                holds[name] = event->hold;
            }
        }
        for (size_t name = 0; name < NAMES; name++)
            if (holder[name])
                assert_ok(hf_unlock_start(holder[name], holds[name], tag(name)));
    }
}

TEST(a_start_past_the_pending_limit_is_refused_until_an_event_is_read)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    take(client, "n", exclusive());
    hf_request first = start(events, "n", HF_FOREVER, exclusive(), 1);
    for (size_t i = 1; i < HF_PENDING_MAX; i++)
        start(events, "n", HF_FOREVER, exclusive(), 2);
    assert_status(hf_lock_start(events, "free", HF_TRY, NULL, NULL, NULL), HF_NO_MEMORY);
    assert_error_has("262144");
    granted(open_events(client), "elsewhere", exclusive(), 3);

    assert_ok(hf_request_cancel(first));
    assert_status(hf_lock_start(events, "free", HF_TRY, NULL, NULL, NULL), HF_NO_MEMORY);
    expect(events, HF_EVENT_LOCK, HF_CANCELLED, 1);
    granted(events, "free", exclusive(), 4);
}

/* All must be answered within 500 ms of their deadlines, and a sanitizer is many times slower. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define TIMING_OUT 2000
#endif
#endif
#ifndef TIMING_OUT
#define TIMING_OUT 30000
#endif

/* Their deadlines pass while the claim that they wait behind is being replaced. */
static void time_out_together(hf_lock_options options)
{
    enum { WAITS = TIMING_OUT, WAIT_MS = 1500 };
    take(open_client(LONG_LEASE_MS), "n", exclusive());
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    for (size_t i = 0; i < WAITS; i++)
        start(events, "n", WAIT_MS, options, 0);
    for (size_t i = 0; i < WAITS; i++)
        expect(events, HF_EVENT_LOCK, HF_BUSY, 0);
}

TEST(a_crowd_that_times_out_on_one_name_is_busy)
{
    time_out_together(exclusive());
}

TEST(a_crowd_with_one_owner_key_that_times_out_is_busy)
{
    hf_lock_options options = shared(0);
    options.owner = 7;
    time_out_together(options);
}

TEST(an_idle_crowd_with_a_cancel_leaves_the_processor_alone)
{
    enum { WAITS = 100000 };
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    take(client, "n", exclusive());
    hf_lock_options options = exclusive();
    assert_ok(hf_cancel_new(&options.cancel));
    clock_t began = clock();
    for (size_t i = 0; i < WAITS; i++)
        start(events, "n", HF_FOREVER, options, 0);
    clock_t to_start = clock() - began;

    assert_quiet(events, 100);
    began = clock();
    assert_quiet(events, 1000);
    assert_in_range(clock() - began, 0, to_start / 2);

    hf_cancel_fire(options.cancel);
    for (size_t i = 0; i < WAITS; i++)
        expect(events, HF_EVENT_LOCK, HF_CANCELLED, 0);
    hf_cancel_free(options.cancel);
}

struct stuck_reports {
    atomic_bool released;
    atomic_uint_fast64_t delivered;
};

static void report_slowly(const hf_activity *activity, void *arg)
{
    (void)activity;
    struct stuck_reports *reports = arg;
    for (int64_t end = now_ms() + PATIENCE_MS; !reports->released; sleep_ms(5))
        if (now_ms() > end)
            reports->released = true;
    reports->delivered++;
}

TEST(reports_that_a_stuck_callback_has_no_room_for_are_dropped_and_counted)
{
    enum { ROOM = 65536, GRANTS = ROOM / 2 + 1000 };
    static struct stuck_reports reports;
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.on_activity = report_slowly;
    options.on_activity_arg = &reports;
    hf_client *client = open_client_with("", &options);
    hf_events *events = open_events(client);
    for (size_t i = 0; i < GRANTS; i++)
        start(events, numbered(i % 64), HF_FOREVER, exclusive(), 0);
    for (size_t i = 0; i < (size_t)2 * GRANTS; i++) {
        const hf_event *event = next_event(events);
        if (event->kind == HF_EVENT_LOCK)
            assert_ok(hf_unlock_start(events, event->hold, tag(0)));
    }
    assert_false(reports.released);
    uint64_t dropped = info_of(client).dropped_reports;
    reports.released = true;
    close_client(client);
    assert_in_range(dropped, 1, 2 * GRANTS - ROOM);
    assert_int_equal(reports.delivered + dropped, 2 * GRANTS);
}
