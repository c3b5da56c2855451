/* Who is granted, and in what order (P1, P3). */
#include "fixture.h"

TEST(a_held_lock_is_busy_until_it_is_released)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold hold = take(a, "n", exclusive());
    assert_status(probe(b, "n", exclusive()), HF_BUSY);
    assert_error_has("'n' is busy");
    assert_status(probe(b, "n", shared_if_offered()), HF_BUSY);
    assert_int_equal(count_claims(a, "n"), 1); /* a try never queues */
    assert_ok(hf_unlock(hold));
    assert_ok(probe(b, "n", exclusive()));
    assert_int_equal(count_claims(a, "n"), 0);
}

TEST_NEEDING("queue", waiters_are_served_in_order_of_arrival_with_rising_tokens)
{
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", exclusive());
    struct waiter waiters[5];
    for (size_t i = 0; i < COUNT(waiters); i++)
        queue_waiter(&waiters[i], "n", exclusive());
    for (size_t i = 0; i < COUNT(waiters); i++) {
        assert_false(waiters[i].done);
        assert_ok(hf_unlock(hold));
        assert_ok(join_waiter(&waiters[i]));
        assert_true(hf_token(waiters[i].hold) > hf_token(hold));
        hold = waiters[i].hold;
    }
}

TEST_NEEDING("shared queue", readers_share_and_a_queued_writer_stops_new_ones)
{
    hf_hold first = take(open_client(LONG_LEASE_MS), "n", shared(0));
    hf_hold second = take(open_client(LONG_LEASE_MS), "n", shared(0));
    struct waiter writer;
    queue_waiter(&writer, "n", exclusive());
    assert_status(probe(open_client(LONG_LEASE_MS), "n", shared(0)), HF_BUSY);
    assert_ok(hf_unlock(first));
    sleep_ms(100);
    assert_false(writer.done);
    assert_ok(hf_unlock(second));
    assert_ok(join_waiter(&writer));
    assert_true(hf_token(writer.hold) > hf_token(first) &&
                hf_token(writer.hold) > hf_token(second));
}

TEST_NEEDING("shared queue", readers_behind_a_writer_enter_together_but_not_past_the_next)
{
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", exclusive());
    struct waiter readers[10];
    struct waiter writer;
    struct waiter late;
    for (size_t i = 0; i < COUNT(readers); i++)
        queue_waiter(&readers[i], "n", shared(0));
    queue_waiter(&writer, "n", exclusive());
    queue_waiter(&late, "n", shared(0));

    assert_ok(hf_unlock(hold));
    for (size_t i = 0; i < COUNT(readers); i++) {
        assert_ok(join_waiter(&readers[i]));
        assert_true(hf_token(readers[i].hold) > hf_token(hold));
    }
    assert_false(writer.done || late.done);
    for (size_t i = 0; i < COUNT(readers); i++)
        assert_ok(hf_unlock(readers[i].hold));
    assert_ok(join_waiter(&writer));
    assert_false(late.done);
    assert_ok(hf_unlock(writer.hold));
    assert_ok(join_waiter(&late));
}

TEST_NEEDING("shared queue", a_writer_that_gives_up_lets_the_readers_behind_it_in)
{
    take(open_client(LONG_LEASE_MS), "n", shared(0));
    hf_lock_options options = exclusive();
    assert_ok(hf_cancel_new(&options.cancel));
    struct waiter writer;
    struct waiter reader;
    queue_waiter(&writer, "n", options);
    queue_waiter(&reader, "n", shared(0));
    hf_cancel_fire(options.cancel);
    assert_status(join_waiter(&writer), HF_CANCELLED);
    assert_ok(join_waiter(&reader));
    hf_cancel_free(options.cancel);
}

TEST_NEEDING("shared queue", a_limit_admits_that_many_whichever_leaves)
{
    hf_hold holds[3];
    for (size_t i = 0; i < COUNT(holds); i++)
        holds[i] = take(open_client(LONG_LEASE_MS), "n", shared(3));
    struct waiter fourth;
    struct waiter fifth;
    queue_waiter(&fourth, "n", shared(3));
    queue_waiter(&fifth, "n", shared(3));
    assert_ok(hf_unlock(holds[1]));
    assert_ok(join_waiter(&fourth));
    sleep_ms(100);
    assert_false(fifth.done);
    assert_ok(hf_unlock(holds[0]));
    assert_ok(join_waiter(&fifth));
}

TEST_NEEDING("shared", a_different_limit_is_refused_with_both_numbers)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold hold = take(a, "n", shared(41));
    assert_status(probe(b, "n", shared(73)), HF_INVALID);
    assert_error_has("41");
    assert_error_has("73");
    assert_status(probe(b, "n", shared(0)), HF_INVALID);
    assert_status(probe(b, "n", exclusive()), HF_BUSY);
    assert_int_equal(count_claims(a, "n"), 1);
    assert_ok(hf_unlock(hold));
    assert_ok(probe(b, "n", shared(73)));
}

TEST(distinct_names_never_collide)
{
    char longest[HF_NAME_MAX + 1] = {0};
    char nearly[HF_NAME_MAX + 1] = {0};
    memset(longest, 'x', HF_NAME_MAX);
    memset(nearly, 'x', HF_NAME_MAX);
    nearly[HF_NAME_MAX - 1] = 'y';
    const char *names[] = {
        "a",         "A", "a ",        " a",   "a/b",         "a%2Fb",      "/", ".",   "..",
        "e",         "é", "e\xcc\x81", "锁",   "🔒",           "🔑",          "'", "\"",  "\\",
        "{a}",       "{", "*",         "%",    "_",           "$(true)",    "0", "0.0", "x'; --",
        "zookeeper", "?", longest,     nearly, longest + 190, longest + 191};
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold holds[COUNT(names)];
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_ok(probe(b, names[i], exclusive()));
        holds[i] = take(a, names[i], exclusive());
        assert_status(probe(b, names[i], exclusive()), HF_BUSY);
    }
    assert_ok(hf_unlock_all(holds, COUNT(holds)));
}

struct crowd {
    hf_client *clients[3];
    atomic_size_t started;
    atomic_int writers;
    atomic_int readers;
    _Atomic int64_t last_write;
};

static const char *take_turn(struct crowd *crowd, hf_hold hold, bool writes)
{
    const char *failure = NULL;
    atomic_int *mine = writes ? &crowd->writers : &crowd->readers;
    int count = ++*mine;
    if (writes ? count > 1 || crowd->readers > 0 : count > 2 || crowd->writers > 0)
        failure = "conflicting holds overlap";
    if (hf_token(hold) <= crowd->last_write)
        failure = "a token did not rise";
    if (writes)
        crowd->last_write = hf_token(hold);
    sched_yield();
    --*mine;
    return failure;
}

static void *join_crowd(void *arg)
{
    struct crowd *crowd = arg;
    size_t me = crowd->started++;
    for (size_t round = 0; round < 25; round++) {
        bool writes = (me + round) % 3 != 0;
        hf_lock_options options = writes ? exclusive() : shared(2);
        hf_hold hold;
        if (hf_lock(crowd->clients[me % 3], "n", PATIENCE_MS, &options, &hold) != HF_OK)
            return strdup(hf_last_error());
        const char *failure = take_turn(crowd, hold, writes);
        if (hf_unlock(hold) != HF_OK)
            failure = hf_last_error();
        if (failure)
            return strdup(failure);
    }
    return NULL;
}

TEST_NEEDING("shared", a_crowd_of_clients_and_threads_in_mixed_modes_never_overlaps)
{
    struct crowd crowd = {0};
    for (size_t i = 0; i < COUNT(crowd.clients); i++)
        crowd.clients[i] = open_client(LONG_LEASE_MS);
    run_threads(12, join_crowd, &crowd);
    assert_int_equal(count_claims(crowd.clients[0], "n"), 0);
}
