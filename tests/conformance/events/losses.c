/* HF_EVENT_LOST, and grants that nobody reads in time (P2). */
#include <signal.h>
#include <sys/wait.h>

#include "loop.h"

TEST(a_loss_comes_once_after_its_grant_with_its_tag)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    granted(events, "/kept", exclusive(), 1);
    hf_hold hold = granted(events, "/n", exclusive(), 2);
    lose(client, "/blocking", take(client, "/blocking", exclusive()));
    lose(client, "/n", hold);

    const hf_event *lost = expect(events, HF_EVENT_LOST, HF_LOST, 2);
    assert_memory_equal(&lost->hold, &hold, sizeof hold);
    assert_text_has(lost->message, "no longer has it");
    assert_quiet(events, 20);
    assert_ok(hf_unlock_start(events, hold, tag(3)));
    expect(events, HF_EVENT_UNLOCK, HF_LOST, 3);
    assert_quiet(events, 20);
}

TEST(a_loss_that_was_not_read_never_comes_once_the_unlock_is_called)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold first = granted(events, "first", exclusive(), 1);
    hf_hold second = granted(events, "second", exclusive(), 2);
    lose(client, "first", first);
    lose(client, "second", second);
    assert_status(hf_unlock(first), HF_LOST);
    assert_ok(hf_unlock_start(events, second, tag(2)));
    expect(events, HF_EVENT_UNLOCK, HF_LOST, 2);
    assert_quiet(events, 20);
}

TEST(each_level_of_a_key_that_is_still_entered_hears_of_the_loss)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_lock_options options = exclusive();
    options.owner = 7;
    hf_hold hold = granted(events, "n", options, 1);
    for (size_t level = 2; level <= 4; level++)
        granted(events, "n", options, level);
    assert_ok(hf_unlock_start(events, hold, tag(1)));
    expect(events, HF_EVENT_UNLOCK, HF_OK, 1);
    assert_ok(hf_unlock_start(events, hold, tag(9))); /* which ends the latest */
    expect(events, HF_EVENT_UNLOCK, HF_OK, 9);

    lose(client, "n", hold);
    const hf_event *event = next_event(events);
    size_t first = number_of(event);
    assert_true(event->kind == HF_EVENT_LOST && (first == 2 || first == 3));
    expect(events, HF_EVENT_LOST, HF_LOST, first == 2 ? 3 : 2);
    assert_quiet(events, 20);
}

TEST(a_grant_that_ran_out_before_it_was_read_is_not_reported_as_held)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_lock_options options = exclusive();
    options.max_hold_ms = HF_LEASE_MIN_MS;
    start(events, "n", PATIENCE_MS, options, 1);
    wait_until(info_of(client).waiters == 0);
    sleep_ms(HF_LEASE_MIN_MS);
    expect(events, HF_EVENT_LOCK, HF_LOST, 1);
    assert_int_equal(info_of(client).holds, 0);
    assert_quiet(events, 20);
    take(client, "n", exclusive());
}

TEST(a_loss_comes_by_the_deadline_while_the_store_is_silent)
{
    hf_client *client = open_linked_client("lease=2s&timeout=100s");
    hf_events *events = open_events(client);
    hf_hold hold = granted(events, "n", exclusive(), 1);
    tell_link("cut");
    wait_until(hf_check(hold) != HF_OK);
    assert_true(readable(hf_events_fd(events), 100));
    expect(events, HF_EVENT_LOST, HF_LOST, 1);
    hf_client_info info = info_of(client);
    assert_int_equal(info.losses_by_cause[HF_LOSS_EXPIRED], 1);
    wait_until(info_of(client).failed_renewals > 0);
    tell_link("heal");
}

/* A child stops this process, watches the descriptor meanwhile, and lets it go on. */
TEST(the_descriptor_is_readable_by_the_deadline_while_every_thread_is_stopped)
{
    hf_events *events = open_events(open_client(SHORT_LEASE_MS));
    granted(events, "n", exclusive(), 1);
    assert_quiet(events, 20);
    int fd = dup(hf_events_fd(events));
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        kill(parent, SIGSTOP);
        sleep_ms(SHORT_LEASE_MS);
        bool in_time = readable(fd, 100);
        kill(parent, SIGCONT);
        _exit(!in_time);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    const hf_event *event = hf_events_next(events);
    assert_non_null(event);
    check_event(event, HF_EVENT_LOST, HF_LOST, 1, __FILE__, __LINE__);
    close(fd);
}
