/* Renewal, and how a holder learns of loss (P2). */
#include "fixture.h"

static void count_loss(hf_hold hold, void *count)
{
    (void)hold;
    ++*(atomic_int *)count;
}

static hf_lock_options calling(hf_lost_fn on_lost, void *arg)
{
    hf_lock_options options = exclusive();
    options.on_lost = on_lost;
    options.on_lost_arg = arg;
    return options;
}

static void remove_from_store(hf_client *client, const char *name)
{
    assert_ok(hf_break(client, name, 0, HF_BREAK_ALL | HF_BREAK_NOW));
}

TEST(a_hold_removed_on_the_store_is_reported_by_call_callback_and_descriptor)
{
    hf_client *a = open_client(SHORT_LEASE_MS);
    atomic_int losses = 0;
    hf_hold hold = take(a, "n", calling(count_loss, &losses));
    int fd = hf_lost_fd(hold);
    assert_false(readable(fd, 0));
    remove_from_store(a, "n");

    assert_true(readable(fd, PATIENCE_MS));
    assert_status(hf_check(hold), HF_LOST);
    assert_error_has("no longer has it");
    assert_int_equal(hf_remaining_ms(hold), 0);
    assert_int_equal(read(fd, &(uint64_t){0}, 8), 8);
    assert_true(readable(fd, PATIENCE_MS));
    wait_until(losses > 0);
    assert_status(hf_unlock(hold), HF_LOST);
    assert_error_has("no longer has it");
    assert_int_equal(losses, 1);
    assert_int_equal(info_of(a).losses, 1);
}

TEST(a_loser_can_neither_reenter_nor_touch_its_successor)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold hold = take(a, "n", exclusive());
    take(a, "n", exclusive());
    remove_from_store(b, "n");
    hf_hold successor = take(b, "n", exclusive());

    assert_status(hf_renew(hold), HF_LOST);
    assert_status(probe(a, "n", exclusive()), HF_LOST);
    assert_status(hf_unlock(hold), HF_LOST);
    assert_status(hf_unlock(hold), HF_LOST);
    assert_status(hf_unlock(hold), HF_NOT_OWNER);
    assert_status(probe(a, "n", exclusive()), HF_BUSY);
    assert_ok(hf_renew(successor));
}

TEST(unlock_reports_a_loss_that_no_renewal_has_noticed)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    remove_from_store(client, "n");
    assert_status(hf_unlock(hold), HF_LOST);
}

TEST(a_name_that_was_lost_is_renewed_again_when_retaken_after_a_wait)
{
    hf_client *a = open_client(SHORT_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold first = take(a, "n", exclusive());
    remove_from_store(b, "n");
    hf_hold between = take(b, "n", exclusive());
    assert_status(hf_unlock(first), HF_LOST);

    struct waiter waiter;
    start_waiter(&waiter, a, "n", exclusive());
    wait_until(waits_behind(a, b, "n"));
    assert_ok(hf_unlock(between));
    assert_ok(join_waiter(&waiter));
    assert_false(readable(hf_lost_fd(waiter.hold), 2 * SHORT_LEASE_MS));
    assert_status(probe(b, "n", exclusive()), HF_BUSY);
    assert_in_range(hf_remaining_ms(waiter.hold), 1, SHORT_LEASE_MS - 1);
    assert_ok(hf_unlock(waiter.hold));
}

TEST(a_hold_granted_after_a_wait_gets_its_whole_lease)
{
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", exclusive());
    struct waiter waiter;
    queue_waiter(&waiter, "n", exclusive());
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&waiter));
    wait_until(hf_remaining_ms(waiter.hold) > LONG_LEASE_MS / 2);
    assert_int_equal(hf_lease_ms(waiter.hold), LONG_LEASE_MS);
}

TEST(max_hold_ends_the_lock_for_sibling_threads_too)
{
    hf_client *client = open_client(SHORT_LEASE_MS);
    atomic_int losses = 0;
    hf_lock_options options = calling(count_loss, &losses);
    options.max_hold_ms = SHORT_LEASE_MS + 500;
    int64_t start = now_ms();
    hf_hold hold = take(client, "n", options);

    struct waiter sibling;
    start_waiter(&sibling, client, "n", exclusive());
    assert_ok(join_waiter(&sibling));
    assert_true(now_ms() - start > SHORT_LEASE_MS);
    assert_status(hf_check(hold), HF_LOST);
    assert_error_has("longest hold");
    wait_until(losses == 1);
    assert_status(hf_unlock(hold), HF_LOST);
    assert_ok(hf_unlock(sibling.hold));
}

static void unlock_on_loss(hf_hold hold, void *status)
{
    *(atomic_int *)status = (int)blocking_unlock(hold);
}

TEST(the_callback_may_unlock)
{
    hf_client *client = open_client(SHORT_LEASE_MS);
    atomic_int status = -1;
    hf_hold hold = take(client, "n", calling(unlock_on_loss, &status));
    remove_from_store(client, "n");
    wait_until(status >= 0);
    assert_int_equal(status, HF_LOST);
    assert_status(hf_unlock(hold), HF_NOT_OWNER);
}

static hf_client *_Atomic to_close;

static void close_on_loss(hf_hold hold, void *arg)
{
    (void)hold;
    (void)arg;
    hf_close(to_close);
    to_close = NULL;
}

TEST(the_callback_may_close_the_client)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.lease_ms = SHORT_LEASE_MS;
    hf_client *client;
    assert_ok(hf_open_with(getenv("TEST_STORE"), &options, &client));
    to_close = client;
    take(client, "kept", exclusive());
    take(client, "n", calling(close_on_loss, NULL));
    remove_from_store(other, "n");
    wait_until(!to_close);
    assert_ok(probe(other, "kept", exclusive()));
}

static void dawdle_on_loss(hf_hold hold, void *stage)
{
    (void)hold;
    ++*(atomic_int *)stage;
    sleep_ms(300);
    ++*(atomic_int *)stage;
}

TEST(the_last_unlock_waits_for_a_running_callback)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    atomic_int stage = 0;
    hf_hold hold = take(client, "n", calling(dawdle_on_loss, &stage));
    remove_from_store(client, "n");
    assert_status(hf_renew(hold), HF_LOST);
    wait_until(stage > 0);
    assert_status(blocking_unlock(hold), HF_LOST);
    assert_int_equal(stage, 2);
}

static atomic_int stuck_stage;

/* Also at exit, or a failed assertion would leave hf_close() waiting for the callback. */
static void unstick(void)
{
    stuck_stage = 2;
}

static void block_on_loss(hf_hold hold, void *stage)
{
    (void)hold;
    for (++*(atomic_int *)stage; *(atomic_int *)stage == 1;)
        sleep_ms(10);
}

TEST_NEEDING("shared",
             many_holds_and_waiters_survive_a_stuck_callback_on_few_threads_and_connections)
{
    enum { HOLDS = 1000, WAITERS = 40, LEASE_MS = 12000 };
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_hold blocker = take(other, "busy", exclusive());
    size_t threads = count_entries("/proc/self/task");
    size_t fds = count_entries("/proc/self/fd");

    hf_client *client = open_client(LEASE_MS);
    atexit(unstick);
    hf_hold doomed = take(client, "doomed", calling(block_on_loss, &stuck_stage));
    remove_from_store(other, "doomed");
    assert_status(hf_renew(doomed), HF_LOST);
    wait_until(stuck_stage == 1);

    static hf_hold holds[HOLDS];
    for (size_t i = 0; i < HOLDS; i++)
        holds[i] = take(client, numbered(i), exclusive());
    static struct waiter waiters[WAITERS];
    for (size_t i = 0; i < WAITERS; i++)
        start_waiter(&waiters[i], client, "busy", shared(0));
    sleep_ms(LEASE_MS + 500);

    /* A watchdog and a few workers for each of a Cluster's three shards, a scheduler, a listener
     * and a thread for callbacks. A SQLite connection has several files. */
    assert_in_range(count_entries("/proc/self/task"), threads, threads + WAITERS + 16);
    assert_in_range(count_entries("/proc/self/fd"), fds, fds + 39);
    assert_ok(hf_unlock(blocker));
    for (size_t i = 0; i < WAITERS; i++)
        assert_ok(join_waiter(&waiters[i]));
    assert_ok(hf_unlock_all(holds, HOLDS));
    unstick();
    assert_status(hf_unlock(doomed), HF_LOST);
}
