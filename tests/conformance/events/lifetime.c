/* Freeing events, and what closing, shutting down and forking do to them. */
#include <sys/wait.h>

#include "loop.h"

TEST(freeing_cancels_what_is_pending_and_releases_only_the_unread_grants)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_client *client = open_client(LONG_LEASE_MS);
    take(other, "busy", exclusive());
    hf_events *events;
    assert_ok(hf_events_new(client, &events));
    hf_hold kept = granted(events, "kept", exclusive(), 1);
    hf_hold left = granted(events, "left", exclusive(), 2);
    hf_request request = start(events, "busy", HF_FOREVER, exclusive(), 3);
    start(events, "unread", HF_FOREVER, exclusive(), 4);
    wait_until(info_of(client).holds == 3 && waits_behind(client, other, "busy"));
    assert_ok(hf_unlock_start(events, left, tag(2)));
    hf_events_free(events);

    int64_t began = now_ms();
    assert_status(hf_request_cancel(request), HF_NOT_FOUND);
    wait_until(count_claims(other, "busy") == 1);
    take(other, "unread", exclusive());
    take(other, "left", exclusive());
    assert_in_range(now_ms() - began, 0, LONG_LEASE_MS / 2);
    assert_int_equal(info_of(client).holds, 1);
    assert_int_equal(info_of(client).waiters, 0);
    assert_ok(hf_renew(kept));
    lose(client, "kept", kept); /* whose event has nowhere to go */
    assert_status(hf_unlock(kept), HF_LOST);
}

TEST(events_may_be_freed_after_their_client_is_closed)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    take(other, "busy", exclusive());
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events;
    assert_ok(hf_events_new(client, &events));
    granted(events, "read", exclusive(), 1);
    hf_request request = start(events, "busy", HF_FOREVER, exclusive(), 2);
    start(events, "unread", HF_FOREVER, exclusive(), 3);
    wait_until(info_of(client).holds == 2 && waits_behind(client, other, "busy"));
    close_client(client);

    assert_ok(probe(other, "read", exclusive()));
    assert_ok(probe(other, "unread", exclusive()));
    assert_int_equal(count_claims(other, "busy"), 1);
    /* A client that takes the memory of the first must not be touched. */
    hf_events *successors = open_events(open_client(LONG_LEASE_MS));
    for (size_t i = 0; i < 4; i++)
        start(successors, "busy", HF_FOREVER, exclusive(), i);
    assert_int_not_equal(hf_request_cancel(request), HF_OK);
    hf_events_free(events);
    assert_quiet(successors, 20);
}

TEST(events_leak_no_descriptor)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    size_t fds = count_entries("/proc/self/fd");
    for (int i = 0; i < 100; i++) {
        hf_events *events;
        assert_ok(hf_events_new(client, &events));
        hf_events_free(events);
    }
    assert_in_range(count_entries("/proc/self/fd"), 0, fds + 10);
}

TEST(a_shutdown_cancels_what_is_pending_and_leaves_the_holds_to_be_unlocked)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    take(other, "/busy", exclusive());
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold hold = granted(events, "/n", exclusive(), 1);
    start(events, "/busy", HF_FOREVER, exclusive(), 2);
    start(events, "/n", HF_FOREVER, exclusive(), 2);
    assert_quiet(events, 20);
    hf_shutdown(client);

    expect(events, HF_EVENT_LOCK, HF_CANCELLED, 2);
    expect(events, HF_EVENT_LOCK, HF_CANCELLED, 2);
    assert_status(hf_lock_start(events, "/free", HF_TRY, NULL, NULL, NULL), HF_CANCELLED);
    assert_status(probe(other, "/n", exclusive()), HF_BUSY);
    assert_ok(hf_unlock_start(events, hold, tag(1)));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 1);
    assert_ok(probe(other, "/n", exclusive()));
    assert_quiet(events, 0);
}

/* The line of the first thing to go wrong, or 0. */
static int use_in_child(hf_client *client, hf_events *events, hf_hold hold, hf_request request)
{
    hf_events *own;
    if (hf_lock_start(events, "m", HF_TRY, NULL, NULL, NULL) != HF_INVALID ||
        !strstr(hf_last_error(), "fork"))
        return __LINE__;
    if (hf_unlock_start(events, hold, NULL) != HF_INVALID ||
        hf_request_cancel(request) != HF_INVALID || hf_events_new(client, &own) != HF_INVALID)
        return __LINE__;
    if (hf_events_next(events))
        return __LINE__;
    hf_shutdown(client);
    hf_events_free(events);
    hf_close(client);
    return 0;
}

TEST(a_forked_child_can_neither_use_nor_harm_its_parents_events)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold hold = granted(events, "n", exclusive(), 1);
    hf_request request = start(events, "n", HF_FOREVER, exclusive(), 2);
    start(events, "unread", HF_FOREVER, exclusive(), 3);
    wait_until(info_of(client).holds == 2);
    pid_t child = fork();
    if (child == 0)
        _exit(use_in_child(client, events, hold, request));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);

    assert_ok(hf_renew(expect(events, HF_EVENT_LOCK, HF_OK, 3)->hold));
    assert_ok(hf_unlock(hold));
    expect(events, HF_EVENT_LOCK, HF_OK, 2);
    assert_ok(hf_ping(client));
}
