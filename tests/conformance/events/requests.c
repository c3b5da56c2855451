/* Starting and cancelling requests, their events, and their owners. */
#include "loop.h"

TEST(each_start_gives_one_event_with_the_result_of_the_blocking_call)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_events *others = open_events(other);
    assert_ok(hf_lock_start(events, "/n", PATIENCE_MS, NULL, tag(1), NULL));
    hf_hold hold = expect(events, HF_EVENT_LOCK, HF_OK, 1)->hold;
    assert_ok(hf_renew(hold));
    assert_true(hf_token(hold) > 0);

    start(others, "/n", HF_TRY, exclusive(), 2);
    const hf_event *busy = expect(others, HF_EVENT_LOCK, HF_BUSY, 2);
    assert_status(probe(other, "/n", exclusive()), HF_BUSY);
    assert_string_equal(busy->message, hf_last_error());
    int64_t began = now_ms();
    start(others, "/n", 100, exclusive(), 3);
    expect(others, HF_EVENT_LOCK, HF_BUSY, 3);
    assert_true(now_ms() - began >= 99);

    start(others, "/n", HF_FOREVER, exclusive(), 4);
    assert_ok(hf_unlock_start(events, hold, tag(5)));
    assert_status(hf_check(hold), HF_NOT_OWNER);
    expect(events, HF_EVENT_UNLOCK, HF_OK, 5);
    assert_ok(hf_unlock(expect(others, HF_EVENT_LOCK, HF_OK, 4)->hold));
    assert_quiet(events, 20);
    assert_quiet(others, 0);
    wait_until(!hf_events_next(events) && !readable(hf_events_fd(events), 0));
}

TEST(a_start_that_is_refused_gives_no_event_and_changes_nothing)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_events *none = events;
    assert_status(hf_events_new(NULL, &none), HF_INVALID);
    assert_null(none);
    assert_status(hf_events_new(client, NULL), HF_INVALID);
    assert_int_equal(hf_events_fd(NULL), -1);
    assert_null(hf_events_next(NULL));
    hf_events_free(NULL);
    assert_status(hf_lock_start(NULL, "n", HF_TRY, NULL, NULL, NULL), HF_INVALID);
    assert_status(hf_lock_start(events, "a\tb", HF_TRY, NULL, NULL, NULL), HF_INVALID);
    assert_error_has("control");
    assert_status(hf_lock_start(events, "n", HF_TRY, &(hf_lock_options){0}, NULL, NULL),
                  HF_INVALID);
    assert_status(hf_request_cancel((hf_request){0}), HF_NOT_FOUND);

    hf_hold foreign = take(open_client(LONG_LEASE_MS), "foreign", exclusive());
    assert_int_not_equal(hf_unlock_start(events, foreign, NULL), HF_OK);
    assert_ok(hf_check(foreign));
    hf_hold stale = take(client, "n", exclusive());
    assert_status(hf_unlock_start(NULL, stale, NULL), HF_INVALID);
    assert_ok(hf_unlock(stale));
    assert_status(hf_unlock_start(events, stale, NULL), HF_NOT_OWNER);
    assert_status(hf_unlock_start(events, (hf_hold){0}, NULL), HF_NOT_OWNER);
    assert_quiet(events, 20);
}

TEST(a_start_keeps_neither_the_name_nor_the_label_that_it_was_given)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold hold = take(client, "n", exclusive());
    char name[] = "n";
    hf_lock_options options = exclusive();
    char *label = strdup("label"); /* AddressSanitizer is the judge of this one */
    options.label = label;
    start(events, name, PATIENCE_MS, options, 1);
    name[0] = 'm';
    free(label);
    assert_ok(hf_unlock(hold));
    expect(events, HF_EVENT_LOCK, HF_OK, 1);
    assert_status(probe(open_client(LONG_LEASE_MS), "n", exclusive()), HF_BUSY);
}

TEST(no_call_waits_for_a_silent_store)
{
    hf_client *client = open_linked_client("timeout=100s");
    hf_client *unconnected;
    assert_ok(hf_open(getenv("TEST_LINK"), &unconnected));
    hf_hold hold = take(client, "held", exclusive());
    tell_link("cut");

    int64_t began = now_ms();
    for (size_t i = 0; i < 2; i++) {
        hf_events *events;
        assert_ok(hf_events_new(i ? unconnected : client, &events));
        start(events, "tried", HF_TRY, exclusive(), 1);
        hf_request request = start(events, "n", HF_FOREVER, exclusive(), 2);
        if (i == 0)
            assert_ok(hf_unlock_start(events, hold, tag(3)));
        assert_quiet(events, 50);
        assert_ok(hf_request_cancel(request));
        expect(events, HF_EVENT_LOCK, HF_CANCELLED, 2);
        hf_events_free(events);
    }
    assert_in_range(now_ms() - began, 0, SLACK_MS);
    tell_link("heal");
    take(open_client(LONG_LEASE_MS), "held", exclusive()); /* the unlock went on */
    hf_close(unconnected);
}

TEST_NEEDING("shared queue", a_cancel_ends_one_wait_and_leaves_no_claim)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold hold = take(other, "n", exclusive());
    hf_lock_options cancellable = shared(0);
    assert_ok(hf_cancel_new(&cancellable.cancel));
    hf_request first = start(events, "n", HF_FOREVER, shared(0), 1);
    start(events, "n", HF_FOREVER, cancellable, 2);
    hf_request last = start(events, "n", HF_FOREVER, shared(0), 3);
    wait_until(count_claims(other, "n") == 4);

    assert_ok(hf_request_cancel(first));
    expect(events, HF_EVENT_LOCK, HF_CANCELLED, 1);
    assert_status(hf_request_cancel(first), HF_NOT_FOUND);
    hf_cancel_fire(cancellable.cancel);
    expect(events, HF_EVENT_LOCK, HF_CANCELLED, 2);
    hf_cancel_free(cancellable.cancel);
    wait_until(count_claims(other, "n") == 2);

    assert_ok(hf_unlock(hold));
    wait_until(info_of(client).waiters == 0);
    assert_status(hf_request_cancel(last), HF_NOT_FOUND);
    assert_ok(hf_renew(expect(events, HF_EVENT_LOCK, HF_OK, 3)->hold));
}

/* The delay before the cancel homes in on the time that a grant takes. */
TEST(a_cancel_that_races_with_the_grant_agrees_with_the_event)
{
    enum { ROUNDS = 40 };
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    size_t grants = 0;
    useconds_t delay_us = 200;
    for (size_t round = 0; round < ROUNDS; round++) {
        hf_request request = start(events, numbered(round), HF_FOREVER, exclusive(), round);
        usleep(delay_us);
        hf_status cancelled = hf_request_cancel(request);
        if (cancelled == HF_OK) {
            expect(events, HF_EVENT_LOCK, HF_CANCELLED, round);
            delay_us += delay_us < 200000 ? delay_us / 2 + 1 : 0;
        } else {
            assert_status(cancelled, HF_NOT_FOUND);
            assert_ok(hf_unlock(expect(events, HF_EVENT_LOCK, HF_OK, round)->hold));
            delay_us /= 2;
            grants++;
        }
    }
    assert_true(grants > 0);
    assert_int_equal(info_of(client).holds, 0);
    hf_client *other = open_client(LONG_LEASE_MS);
    int64_t began = now_ms();
    for (size_t round = 0; round < ROUNDS; round++)
        wait_until(count_claims(other, numbered(round)) == 0);
    assert_in_range(now_ms() - began, 0, LONG_LEASE_MS / 2); /* withdrawn, not left to expire */
    assert_quiet(events, 0);
}

TEST(a_try_just_after_an_unlock_has_started_is_granted)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_events *unlocks = open_events(client);
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    hf_hold hold = granted(events, "/n", options, 0);
    for (size_t round = 0; round < 30; round++) {
        assert_ok(hf_unlock_start(unlocks, hold, tag(round)));
        if (round % 2) {
            assert_ok(hf_lock(client, "/n", HF_TRY, &options, &hold));
        } else {
            start(events, "/n", HF_TRY, options, round);
            hold = expect(events, HF_EVENT_LOCK, HF_OK, round)->hold;
        }
        expect(unlocks, HF_EVENT_UNLOCK, HF_OK, round);
    }
}

TEST(the_default_owner_never_reenters_and_a_key_does)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    granted(events, "/unique", exclusive(), 1);
    take(client, "/thread", exclusive());
    for (size_t i = 0; i < 2; i++) {
        start(events, i ? "/unique" : "/thread", HF_TRY, exclusive(), 2);
        expect(events, HF_EVENT_LOCK, HF_BUSY, 2);
    }

    hf_lock_options seven = exclusive();
    hf_lock_options eight = exclusive();
    seven.owner = 7;
    eight.owner = 8;
    hf_hold outer = granted(events, "/n", seven, 3);
    start(events, "/n", PATIENCE_MS, eight, 4);
    assert_int_equal(hf_token(granted(events, "/n", seven, 5)), hf_token(outer));
    assert_int_equal(hf_token(take(client, "/n", seven)), hf_token(outer));
    assert_ok(hf_unlock(outer));
    assert_ok(hf_unlock_start(events, outer, tag(5)));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 5);
    assert_quiet(events, 20);
    assert_ok(hf_unlock(outer));
    assert_true(hf_token(expect(events, HF_EVENT_LOCK, HF_OK, 4)->hold) > hf_token(outer));
}

TEST(blocking_and_other_callers_are_served_in_one_order)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold hold = take(open_client(LONG_LEASE_MS), "/n", exclusive());
    struct waiter waiters[4];
    for (size_t i = 0; i < COUNT(waiters); i++) {
        start(events, "/n", PATIENCE_MS, exclusive(), i);
        start_waiter(&waiters[i], client, "/n", exclusive());
        wait_until(info_of(client).waiters == 2 * (i + 1));
    }
    for (size_t i = 0; i < COUNT(waiters); i++) {
        assert_quiet(events, 0);
        assert_ok(hf_unlock(hold));
        hf_hold between = expect(events, HF_EVENT_LOCK, HF_OK, i)->hold;
        assert_true(hf_token(between) > hf_token(hold));
        assert_false(waiters[i].done);
        assert_ok(hf_unlock(between));
        assert_ok(join_waiter(&waiters[i]));
        hold = waiters[i].hold;
    }
}
