/* Re-entry, and who may unlock (P4). */
#include "fixture.h"

static void *unlock_here(void *hold)
{
    return hf_unlock(*(hf_hold *)hold) == HF_OK ? NULL : strdup(hf_last_error());
}

static void *fail_to_unlock_here(void *hold)
{
    bool refused = hf_unlock(*(hf_hold *)hold) == HF_NOT_OWNER;
    return refused && strstr(hf_last_error(), "owned by") ? NULL : strdup("it was not refused");
}

TEST(reentry_keeps_the_token_and_lease_and_asks_nothing_of_the_store)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold outer = take(a, "n", exclusive());
    uint64_t trips = info_of(a).round_trips;
    hf_lock_options brief = shared(0);
    brief.lease_ms = brief.max_hold_ms = 500;
    hf_hold inner = take(a, "n", brief);
    assert_int_equal(hf_token(inner), hf_token(outer));
    assert_int_equal(info_of(a).round_trips, trips);

    sleep_ms(700);
    assert_ok(hf_unlock(inner));
    assert_status(probe(b, "n", shared_if_offered()), HF_BUSY);
    assert_ok(hf_unlock(outer));
    assert_ok(probe(b, "n", exclusive()));
    assert_int_equal(info_of(a).grants, 1);
}

TEST_NEEDING("shared", exclusive_inside_ones_own_shared_hold_is_refused_at_once)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", shared(0));
    hf_hold upgrade;
    assert_status(hf_lock(client, "n", HF_FOREVER, NULL, &upgrade), HF_INVALID);
    assert_ok(hf_unlock(hold));
    assert_int_equal(count_claims(client, "n"), 0);
}

TEST(only_the_owning_thread_unlocks)
{
    use_blocking_api();
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", exclusive());
    run_threads(1, fail_to_unlock_here, &hold);
    assert_ok(hf_check(hold));
    assert_ok(hf_unlock(hold));
}

TEST(a_stale_hold_is_an_error_and_harms_nobody)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold stale = take(client, "n", exclusive());
    assert_ok(hf_unlock(stale));
    hf_hold fresh = take(client, "n", exclusive());
    assert_status(hf_unlock(stale), HF_NOT_OWNER);
    assert_error_has("not locked");
    assert_status(hf_check(stale), HF_NOT_OWNER);
    assert_int_equal(hf_remaining_ms(stale), 0);
    assert_int_equal(hf_lost_fd(stale), -1);
    assert_status(hf_unlock((hf_hold){0}), HF_NOT_OWNER);
    assert_ok(hf_check(fresh));

    close_client(client);
    assert_status(hf_unlock(fresh), HF_NOT_OWNER);
    hf_hold successor;
    assert_ok(hf_lock(open_client(LONG_LEASE_MS), "n", HF_TRY, NULL, &successor));
    assert_status(hf_unlock(fresh), HF_NOT_OWNER);
    assert_ok(hf_check(successor));
}

TEST(an_owner_key_works_from_any_thread_and_excludes_other_keys)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_lock_options seven = exclusive();
    hf_lock_options eight = exclusive();
    seven.owner = 7;
    eight.owner = 8;
    hf_hold hold = take(client, "n", seven);
    assert_status(probe(client, "n", eight), HF_BUSY);
    assert_status(probe(client, "n", exclusive()), HF_BUSY);
    assert_ok(probe(client, "n", seven));
    run_threads(1, unlock_here, &hold);
    assert_ok(probe(client, "n", eight));
}

TEST(threads_that_wait_under_one_key_share_the_hold)
{
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", exclusive());
    hf_lock_options options = exclusive();
    options.owner = 7;
    struct waiter first;
    struct waiter second;
    queue_waiter(&first, "n", options);
    start_waiter(&second, first.client, "n", options);
    sleep_ms(50);
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&first));
    assert_ok(join_waiter(&second));
    assert_int_equal(hf_token(first.hold), hf_token(second.hold));
}

TEST_NEEDING("shared", a_key_does_not_wait_for_the_hold_that_it_got_meanwhile)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_hold hold = take(other, "n", exclusive());
    hf_lock_options writing = exclusive();
    hf_lock_options reading = shared(0);
    writing.owner = reading.owner = 7;
    struct waiter writer;
    struct waiter reader;
    queue_waiter(&writer, "n", writing);
    start_waiter(&reader, writer.client, "n", reading);
    wait_until(count_claims(other, "n") == 3);
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&writer));
    assert_ok(join_waiter(&reader));
    assert_int_equal(hf_token(reader.hold), hf_token(writer.hold));
    wait_until(count_claims(other, "n") == 1);
}

enum { RACERS = 4 };

struct race {
    hf_client *client;
    int64_t wait_ms;
    hf_lock_options options;
    pthread_barrier_t start;
    atomic_size_t finished;
    hf_hold holds[RACERS];
};

static void *race_for_lock(void *arg)
{
    struct race *race = arg;
    hf_hold hold;
    pthread_barrier_wait(&race->start);
    if (hf_lock(race->client, "n", race->wait_ms, &race->options, &hold) != HF_OK)
        return strdup(hf_last_error());
    race->holds[race->finished++] = hold;
    return NULL;
}

TEST_NEEDING("shared", threads_that_race_under_one_key_get_one_hold_and_one_seat)
{
    struct race race = {.client = open_client(LONG_LEASE_MS)};
    const hf_lock_options modes[] = {shared(RACERS), shared(1), shared(0), exclusive()};
    pthread_barrier_init(&race.start, NULL, RACERS);
    for (size_t round = 0; round < 8 * COUNT(modes); round++) {
        race.options = modes[round / 2 % COUNT(modes)];
        race.options.owner = 7;
        race.wait_ms = round % 2 ? HF_TRY : PATIENCE_MS;
        race.finished = 0;
        run_threads(RACERS, race_for_lock, &race);
        assert_int_equal(info_of(race.client).grants, round + 1);
        assert_int_equal(count_claims(race.client, "n"), 1);
        assert_ok(hf_unlock_all(race.holds, RACERS));
    }
    pthread_barrier_destroy(&race.start);
}

TEST_NEEDING("shared",
             a_thread_behind_its_keys_claim_keeps_its_own_deadline_and_outlasts_that_claim)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_hold hold = take(other, "n", exclusive());
    hf_lock_options options = shared(2);
    options.owner = 7;
    hf_lock_options cancellable = options;
    assert_ok(hf_cancel_new(&cancellable.cancel));
    struct waiter first;
    struct waiter second;
    queue_waiter(&first, "n", cancellable);
    start_waiter(&second, first.client, "n", options);

    assert_status(probe(first.client, "n", options), HF_BUSY);
    assert_status(hf_lock(first.client, "n", 100, &options, &(hf_hold){0}), HF_BUSY);
    assert_int_equal(count_claims(other, "n"), 2);
    hf_cancel_fire(cancellable.cancel);
    assert_status(join_waiter(&first), HF_CANCELLED);
    hf_cancel_free(cancellable.cancel);
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&second));
}

TEST(a_unique_owner_never_reenters)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    hf_hold hold = take(client, "n", options);
    assert_status(probe(client, "n", options), HF_BUSY);
    run_threads(1, unlock_here, &hold);
    assert_ok(probe(client, "n", options));
}

static hf_hold abandoned;

static void *lock_and_exit(void *client)
{
    return hf_lock(client, "n", HF_TRY, NULL, &abandoned) == HF_OK ? NULL : strdup(hf_last_error());
}

/* Once it is closed, its number may go to a new connection. */
static bool is_timer(int fd)
{
    char path[32];
    char target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "timerfd");
}

TEST(a_hold_whose_thread_exited_runs_out_and_only_then_may_any_thread_unlock_it)
{
    use_blocking_api();
    hf_client *client = open_client(SHORT_LEASE_MS);
    run_threads(1, lock_and_exit, client);
    run_threads(1, fail_to_unlock_here, &abandoned);
    int fd = hf_lost_fd(abandoned);
    assert_true(is_timer(fd));
    take(open_client(LONG_LEASE_MS), "n", exclusive());
    assert_status(hf_check(abandoned), HF_LOST);
    assert_error_has("exited");
    assert_true(readable(fd, 0));

    assert_status(hf_unlock(abandoned), HF_LOST);
    assert_false(is_timer(fd));
    assert_status(hf_unlock(abandoned), HF_NOT_OWNER);
    assert_int_equal(info_of(client).holds, 0);
    assert_int_equal(info_of(client).losses_by_cause[HF_LOSS_THREAD_EXITED], 1);
}

static pthread_key_t cleanup_key;
static atomic_int cleanup_status = -1;

static void unlock_at_exit(void *hold)
{
    cleanup_status = (int)hf_unlock(*(hf_hold *)hold);
}

static void *lock_until_exit(void *client)
{
    pthread_setspecific(cleanup_key, &abandoned);
    return lock_and_exit(client);
}

TEST(a_thread_may_unlock_in_its_own_destructor)
{
    use_blocking_api();
    hf_client *client = open_client(LONG_LEASE_MS);
    assert_int_equal(pthread_key_create(&cleanup_key, unlock_at_exit), 0);
    run_threads(1, lock_until_exit, client);
    assert_int_equal(cleanup_status, HF_OK);
}
