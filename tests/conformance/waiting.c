/* Waits that end without the lock (P5), cohorts, and several names at once. */
#include <signal.h>

#include "fixture.h"

TEST(a_wait_lasts_until_its_deadline_and_leaves_nothing)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    take(a, "n", exclusive());
    int64_t start = now_ms();
    hf_hold hold;
    assert_status(hf_lock(b, "n", 300, NULL, &hold), HF_BUSY);
    assert_true(now_ms() - start >= 299);
    assert_status(hf_check(hold), HF_NOT_OWNER);
    assert_status(hf_lock(b, "n", INT64_MIN, NULL, &hold), HF_BUSY);
    wait_until(count_claims(a, "n") == 1);
    assert_int_equal(info_of(b).waits, 1);
}

static hf_cancel *cancel;

static void on_signal(int number)
{
    if (number == SIGUSR2)
        hf_cancel_fire(cancel);
}

TEST(a_signal_ends_no_wait_unless_its_handler_cancels)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    take(a, "n", exclusive());
    assert_ok(hf_cancel_new(&cancel));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
    hf_lock_options options = exclusive();
    options.cancel = cancel;
    struct waiter leader;
    struct waiter follower;
    queue_waiter(&leader, "n", options);
    start_waiter(&follower, leader.client, "n", options);

    for (int i = 0; i < 50; i++) {
        pthread_kill(leader.thread, SIGUSR1);
        pthread_kill(follower.thread, SIGUSR1);
        sleep_ms(2);
    }
    assert_false(leader.done || follower.done);
    raise(SIGUSR2);
    assert_status(join_waiter(&leader), HF_CANCELLED);
    assert_status(join_waiter(&follower), HF_CANCELLED);
    wait_until(count_claims(a, "n") == 1);
    assert_status(probe(a, "free", options), HF_CANCELLED);
    hf_cancel_free(cancel);
}

struct churn {
    hf_client *clients[4];
    atomic_uint started;
    atomic_int holders;
};

static void *cancel_soon(void *arg)
{
    usleep((useconds_t)((uintptr_t)arg / 16 + (uintptr_t)now_ms() * 397) % 1500);
    hf_cancel_fire(arg);
    return NULL;
}

static void *churn_briefly(void *arg)
{
    struct churn *churn = arg;
    unsigned me = churn->started++;
    char *failure = NULL;
    for (unsigned round = 0; round < 40 && !failure; round++) {
        hf_lock_options options = exclusive();
        pthread_t canceller;
        bool cancels = round % 2 && hf_cancel_new(&options.cancel) == HF_OK &&
                       pthread_create(&canceller, NULL, cancel_soon, options.cancel) == 0;
        hf_hold hold;
        hf_status status = hf_lock(churn->clients[me % 4], "n", (me + round) % 6, &options, &hold);
        if (status == HF_OK) {
            if (++churn->holders > 1)
                failure = strdup("two holders");
            usleep(200);
            churn->holders--;
            hf_unlock(hold);
        } else if (status != HF_BUSY && status != HF_CANCELLED && status != HF_UNAVAILABLE) {
            /* On a busy machine, a store may be too slow to answer a wait this short. */
            failure = strdup(hf_last_error());
        }
        if (cancels)
            pthread_join(canceller, NULL);
        hf_cancel_free(options.cancel);
    }
    return failure;
}

TEST(timeouts_and_cancels_that_race_with_grants_leave_nothing_renewed)
{
    struct churn churn = {0};
    for (size_t i = 0; i < COUNT(churn.clients); i++)
        churn.clients[i] = open_client(SHORT_LEASE_MS);
    run_threads(12, churn_briefly, &churn);
    hf_client *other = open_client(LONG_LEASE_MS);
    wait_until(count_claims(other, "n") == 0);
    assert_ok(probe(other, "n", exclusive()));
}

TEST(a_crowd_of_threads_puts_one_claim_on_the_store_and_each_gets_its_own_token)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    hf_hold hold = take(a, "n", exclusive());
    struct waiter waiters[16];
    for (size_t i = 0; i < COUNT(waiters); i++)
        start_waiter(&waiters[i], b, "n", exclusive());
    wait_until(waits_behind(b, a, "n"));
    sleep_ms(200);
    assert_int_equal(count_claims(a, "n"), 1 + store_has("queue"));

    bool served[COUNT(waiters)] = {false};
    for (size_t left = COUNT(waiters), i = 0; left > 0; i = (i + 1) % COUNT(waiters)) {
        hf_unlock(hold);
        if (served[i] || !waiters[i].done)
            continue;
        assert_ok(join_waiter(&waiters[i]));
        assert_true(hf_token(waiters[i].hold) > hf_token(hold));
        hold = waiters[i].hold;
        served[i] = true;
        left--;
    }
}

static atomic_bool stop;

static void *hog(void *client)
{
    while (!stop) {
        hf_hold hold;
        if (hf_lock(client, "n", PATIENCE_MS, NULL, &hold) != HF_OK || hf_unlock(hold) != HF_OK)
            return strdup(hf_last_error());
    }
    return NULL;
}

TEST(a_cohort_saves_round_trips_and_does_not_starve_other_clients)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    pthread_t threads[16];
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_create(&threads[i], NULL, hog, a);
    wait_until(info_of(a).grants > 1000);
    hf_client_info info = info_of(a);
    for (int i = 0; i < 5; i++)
        assert_ok(hf_unlock(take(b, "n", exclusive())));
    stop = true;
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    assert_true(info.round_trips < info.grants);
}

TEST(several_names_are_taken_all_or_none)
{
    hf_client *a = open_client(LONG_LEASE_MS);
    hf_client *b = open_client(LONG_LEASE_MS);
    const char *names[] = {"z", "a", "m", "a"};
    hf_hold holds[COUNT(names)];
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    hf_hold blocker = take(b, "z", exclusive());
    assert_status(hf_lock_all(a, names, COUNT(names), 200, &options, holds), HF_BUSY);
    assert_error_has("'z'");
    assert_ok(probe(b, "a", exclusive()));
    assert_ok(probe(b, "m", exclusive()));

    assert_ok(hf_unlock(blocker));
    assert_ok(hf_lock_all(a, names, COUNT(names), PATIENCE_MS, &options, holds));
    assert_ok(hf_unlock(holds[0]));
    assert_ok(hf_unlock(holds[1]));
    assert_ok(probe(b, "z", exclusive()));
    assert_status(probe(b, "a", exclusive()), HF_BUSY);
    assert_ok(hf_unlock_all(holds + 2, 2));
    assert_ok(probe(b, "a", exclusive()));
}

static void *take_both(void *arg)
{
    struct churn *churn = arg;
    unsigned me = churn->started++;
    const char *names[] = {me % 2 ? "a" : "b", me % 2 ? "b" : "a"};
    for (int round = 0; round < 30; round++) {
        hf_hold holds[2];
        if (hf_lock_all(churn->clients[me], names, 2, PATIENCE_MS, NULL, holds) != HF_OK ||
            hf_unlock_all(holds, 2) != HF_OK)
            return strdup(hf_last_error());
    }
    return NULL;
}

TEST(names_given_in_opposite_orders_do_not_deadlock)
{
    struct churn churn = {.clients = {open_client(LONG_LEASE_MS), open_client(LONG_LEASE_MS)}};
    run_threads(2, take_both, &churn);
}

static void *fire(void *which)
{
    hf_cancel_fire(which);
    return NULL;
}

/* The sanitizers are the judge of this one. */
TEST(a_cancel_may_be_freed_as_soon_as_the_wait_that_it_ended_returns)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    take(client, "n", options);
    for (int i = 0; i < 200; i++) {
        assert_ok(hf_cancel_new(&options.cancel));
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, fire, options.cancel), 0);
        hf_hold hold;
        assert_status(hf_lock(client, "n", HF_FOREVER, &options, &hold), HF_CANCELLED);
        hf_cancel_free(options.cancel);
        pthread_join(thread, NULL);
    }
}

enum { CHURNERS = 40, CHURNED_NAMES = 400 };

static void *churn(void *client)
{
    static atomic_int next;
    for (int i; (i = next++) < CHURNED_NAMES;) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        hf_hold hold;
        hf_status status = hf_lock(client, name, 1 + i % 5, NULL, &hold);
        /* So short a wait gives a request half a second, which a crowded store may not meet. */
        if (status != HF_BUSY && status != HF_UNAVAILABLE)
            return strdup(status == HF_OK ? "granted a held lock" : hf_last_error());
    }
    return NULL;
}

TEST(short_waits_on_many_names_leak_nothing_and_spoil_no_name)
{
    hf_client *holder = open_client(LONG_LEASE_MS);
    static char names[CHURNED_NAMES][16];
    static hf_hold holds[CHURNED_NAMES];
    for (int i = 0; i < CHURNED_NAMES; i++) {
        snprintf(names[i], sizeof names[i], "n%d", i);
        holds[i] = take(holder, names[i], exclusive());
    }
    size_t fds = count_entries("/proc/self/fd");
    hf_client *client = open_client(LONG_LEASE_MS);
    run_threads(CHURNERS, churn, client);
    wait_until(count_entries("/proc/self/fd") < fds + 40);

    assert_ok(hf_unlock_all(holds, CHURNED_NAMES));
    for (int i = 0; i < CHURNED_NAMES; i += 10)
        assert_ok(hf_unlock(take(client, names[i], exclusive())));
}
