/* Callbacks that wait for each other, or are slow, hold up nothing else. */
#include <signal.h>
#include <sys/wait.h>

#include "fixture.h"

static hf_client *open_unlisted(hf_log_fn log, void *arg)
{
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.log = log;
    options.log_arg = arg;
    hf_client *client;
    assert_ok(hf_open_with(getenv("TEST_STORE"), &options, &client));
    return client;
}

/* A client whose callback, once all are running, unlocks the next one's hold or closes it. */
struct member {
    hf_client *client;
    hf_hold hold;
    struct member *next;
    bool closes;
    int64_t pause_ms;
    atomic_int status;
};

static pthread_barrier_t all_running;

static void end_the_next(hf_hold hold, void *arg)
{
    (void)hold;
    struct member *member = arg;
    pthread_barrier_wait(&all_running);
    sleep_ms(member->pause_ms);
    if (member->closes)
        hf_close(member->next->client);
    member->status = member->closes ? HF_LOST : (int)blocking_unlock(member->next->hold);
}

static void run_circle(struct member *members, size_t count)
{
    static const char *const names[] = {"a", "b", "c"};
    pthread_barrier_init(&all_running, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++) {
        hf_lock_options options = exclusive();
        options.owner = HF_OWNER_UNIQUE;
        options.on_lost = end_the_next;
        options.on_lost_arg = &members[i];
        members[i].next = &members[(i + 1) % count];
        members[i].client = open_unlisted(NULL, NULL);
        members[i].hold = take(members[i].client, names[i], options);
        lose(members[i].client, names[i], members[i].hold);
    }
    pthread_barrier_wait(&all_running);
    for (size_t i = 0; i < count; i++)
        wait_until(members[i].status == HF_LOST);
    for (size_t i = 0; i < count; i++)
        if (!members[i].closes)
            hf_close(members[i].next->client);
    pthread_barrier_destroy(&all_running);
}

TEST(callbacks_of_several_clients_may_unlock_each_others_holds)
{
    run_circle((struct member[2]){0}, 2);
    run_circle((struct member[3]){0}, 3);
}

TEST(a_callback_may_close_a_client_whose_callback_unlocks_its_hold)
{
    run_circle((struct member[]){{.closes = true}, {.pause_ms = 100}}, 2);
    run_circle((struct member[]){{.closes = true, .pause_ms = 100}, {0}}, 2);
}

/* The test's thread keeps taking the client's mutex, so some children inherit it locked. */
static void fork_and_unlock(hf_hold hold, void *outcome)
{
    int status = 0;
    for (int i = 0; i < 50 && status == 0; i++) {
        pid_t child = fork();
        if (child == 0) {
            sigset_t none;
            sigemptyset(&none);
            pthread_sigmask(SIG_SETMASK, &none, NULL);
            alarm(10);
            _exit(hf_unlock(hold) != HF_INVALID);
        }
        waitpid(child, &status, 0);
    }
    *(atomic_int *)outcome = status == 0 ? 1 : -1;
}

TEST(a_child_forked_by_a_callback_gets_an_error_from_unlock)
{
    static atomic_int outcome;
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_lock_options options = exclusive();
    options.on_lost = fork_and_unlock;
    options.on_lost_arg = &outcome;
    lose(client, "n", take(client, "n", options));
    while (outcome == 0)
        info_of(client);
    assert_int_equal(outcome, 1);
}

struct stuck_log {
    atomic_bool entered;
    atomic_bool released;
    atomic_bool gave_up;
    atomic_int losses;
};

static void log_slowly(hf_log_level level, const char *message, void *arg)
{
    struct stuck_log *log = arg;
    if (level != HF_LOG_WARNING || strncmp(message, "lost '", 6) != 0)
        return;
    log->entered = true;
    for (int64_t end = now_ms() + PATIENCE_MS / 2; !log->released && !log->gave_up; sleep_ms(5))
        log->gave_up = now_ms() > end;
    log->losses++;
}

static void raise_flag(hf_hold hold, void *flag)
{
    (void)hold;
    *(atomic_bool *)flag = true;
}

TEST(a_stuck_log_callback_delays_no_check_renewal_or_warning_and_misses_nothing)
{
    static struct stuck_log log;
    static atomic_bool warned;
    hf_client *client = open_unlisted(log_slowly, &log);
    hf_lock_options options = exclusive();
    options.lease_ms = SHORT_LEASE_MS;
    hf_hold kept = take(client, "kept", options);
    hf_hold first = take(client, "first", options);
    options.on_lost = raise_flag;
    options.on_lost_arg = &warned;
    hf_hold second = take(client, "second", options);

    lose(client, "first", first);
    wait_until(log.entered);
    lose(client, "second", second);
    wait_until(warned);
    uint64_t renewals = info_of(client).renewals;
    wait_until(info_of(client).renewals > renewals);
    assert_ok(hf_check(kept));
    assert_false(log.gave_up);

    log.released = true;
    hf_close(client);
    assert_int_equal(log.losses, 2);
}
