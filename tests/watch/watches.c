/* <holdfast/watch.h> */
#include <holdfast/watch.h>
#include <sys/wait.h>

#include "events/loop.h"

static hf_request watch(hf_events *events, const char *name, size_t number)
{
    hf_request request;
    assert_ok(hf_watch_start(events, name, tag(number), &request));
    return request;
}

#define expect_lock(events, number) (expect(events, HF_EVENT_WATCH, HF_OK, number)->lock)

static hf_lock_options labelled(const char *label)
{
    hf_lock_options options = exclusive();
    options.label = label;
    return options;
}

TEST(each_change_of_the_holders_is_reported_and_nothing_else)
{
    hf_client *holder = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(open_client(LONG_LEASE_MS));
    hf_request request = watch(events, "n", 1);
    const hf_lock_info *lock = expect_lock(events, 1);
    assert_string_equal(lock->name, "n");
    assert_true(lock->holders == 0 && !lock->claims);

    hf_hold hold = take(holder, "n", labelled("first"));
    lock = expect_lock(events, 1);
    assert_true(lock->holders == 1 && lock->claims->pid == getpid());
    assert_int_equal(lock->claims->token, hf_token(hold));
    assert_string_equal(lock->claims->label, "first");

    /* A new watch has a look of its own, so the old one has had its chance to report these. */
    struct waiter waiter;
    queue_waiter(&waiter, "n", shared_if_offered());
    assert_ok(hf_renew(hold));
    hf_request second = watch(events, "n", 2);
    assert_int_equal(expect_lock(events, 2)->waiters, store_has("queue"));
    assert_ok(hf_request_cancel(second));
    assert_null(expect(events, HF_EVENT_WATCH_ENDED, HF_CANCELLED, 2)->lock);

    assert_ok(hf_set_label(hold, "second"));
    lock = expect_lock(events, 1);
    assert_string_equal(lock->claims->label, "second");
    assert_int_equal(lock->waiters, store_has("queue"));
    if (!has_sessions()) {
        assert_ok(hf_break(holder, "n", 0, HF_BREAK_ALL));
        assert_true(expect_lock(events, 1)->claims->revoked);
    }
    hf_unlock(hold);
    assert_ok(join_waiter(&waiter));
    while ((lock = expect_lock(events, 1))->holders == 0)
        continue;
    assert_true(lock->holders == 1 && lock->claims->mode == shared_if_offered().mode);

    assert_ok(hf_request_cancel(request));
    expect(events, HF_EVENT_WATCH_ENDED, HF_CANCELLED, 1);
    assert_status(hf_request_cancel(request), HF_NOT_FOUND);
    assert_null(hf_events_next(events));
}

/* What hf_watch() has shown. */
struct sight {
    int reports;
    int stop_after;
    size_t holders;
    hf_cancel *fires;
};

static int note(hf_status status, const hf_lock_info *lock, void *arg)
{
    struct sight *sight = arg;
    sight->holders = status == HF_OK ? lock->holders : SIZE_MAX;
    hf_cancel_fire(sight->fires);
    return ++sight->reports == sight->stop_after;
}

static int stop(hf_status status, const hf_lock_info *lock, void *arg)
{
    (void)status, (void)lock, (void)arg;
    return 1;
}

static int stop_when_free(hf_status status, const hf_lock_info *lock, void *arg)
{
    (void)arg;
    return status == HF_OK && lock->holders == 0;
}

/* Has the client's other watches of the name brought up to date. */
static void look_now(hf_client *client, const char *name)
{
    assert_ok(hf_watch(client, name, HF_TRY, NULL, note, &(struct sight){.stop_after = 1}));
}

TEST(a_hold_that_expires_is_reported)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    look_now(client, "n");
    hf_lock_options options = exclusive();
    options.lease_ms = options.max_hold_ms = SHORT_LEASE_MS;
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", options);
    assert_ok(hf_watch(client, "n", PATIENCE_MS, NULL, stop_when_free, NULL));
    assert_status(hf_check(hold), HF_LOST);
}

TEST(a_change_that_is_not_read_gives_way_to_the_next)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    watch(events, "n", 1);
    assert_int_equal(expect_lock(events, 1)->holders, 0);

    hf_hold hold = take(client, "n", labelled("missed"));
    look_now(client, "n");
    assert_ok(hf_set_label(hold, "latest"));
    look_now(client, "n");
    assert_string_equal(expect_lock(events, 1)->claims->label, "latest");
    assert_null(hf_events_next(events));

    assert_ok(hf_set_label(hold, "undone"));
    look_now(client, "n");
    assert_ok(hf_set_label(hold, "latest"));
    look_now(client, "n");
    assert_null(hf_events_next(events));
}

TEST(a_blocking_watch_says_why_it_ended)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    take(client, "n", exclusive());
    struct sight sight = {0};
    assert_status(hf_watch(client, "n", HF_TRY, NULL, note, &sight), HF_BUSY);
    assert_true(sight.reports == 1 && sight.holders == 1);

    hf_cancel *cancel;
    assert_ok(hf_cancel_new(&cancel));
    sight = (struct sight){.fires = cancel};
    assert_status(hf_watch(client, "n", HF_FOREVER, cancel, note, &sight), HF_CANCELLED);
    assert_int_equal(sight.reports, 1);
    hf_cancel_free(cancel);

    assert_status(hf_watch(client, "a\nb", HF_TRY, NULL, note, &sight), HF_INVALID);
    assert_status(hf_watch(client, "n", HF_TRY, NULL, NULL, NULL), HF_INVALID);
    assert_status(hf_watch(NULL, "n", HF_TRY, NULL, note, &sight), HF_INVALID);
    assert_status(hf_watch_start(NULL, "n", NULL, NULL), HF_INVALID);
}

static int shut_down(hf_status status, const hf_lock_info *lock, void *client)
{
    (void)status, (void)lock;
    hf_shutdown(client);
    return 0;
}

static int fork_once(hf_status status, const hf_lock_info *lock, void *child)
{
    (void)status, (void)lock;
    return (*(pid_t *)child = fork()) != 0;
}

TEST(watches_outlast_a_fork_and_end_with_their_events_or_their_client)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_request request = watch(events, "n", 1);
    assert_int_equal(expect_lock(events, 1)->holders, 0);

    pid_t child = -1;
    hf_status status = hf_watch(client, "n", HF_FOREVER, NULL, fork_once, &child);
    if (child == 0)
        _exit(status != HF_INVALID || hf_request_cancel(request) != HF_INVALID);
    int ending;
    assert_true(status == HF_OK && waitpid(child, &ending, 0) == child && ending == 0);

    hf_events *freed;
    assert_ok(hf_events_new(client, &freed));
    hf_request unread = watch(freed, "n", 2);
    look_now(client, "n");
    hf_events_free(freed);
    assert_status(hf_request_cancel(unread), HF_NOT_FOUND);
    take(client, "n", exclusive());
    assert_int_equal(expect_lock(events, 1)->holders, 1);

    assert_status(hf_watch(client, "other", HF_FOREVER, NULL, shut_down, client), HF_CANCELLED);
    expect(events, HF_EVENT_WATCH_ENDED, HF_CANCELLED, 1);
    assert_status(hf_watch_start(events, "n", NULL, NULL), HF_CANCELLED);

    client = open_client(LONG_LEASE_MS);
    events = open_events(client);
    watch(events, "n", 3);
    const hf_lock_info *lock = expect_lock(events, 3);
    close_client(client);
    assert_string_equal(lock->name, "n");
    expect(events, HF_EVENT_WATCH_ENDED, HF_CANCELLED, 3);
}

/* Reads until the latest report of each of the watches, numbered from 0, has that status. */
static void await_all(hf_events *events, size_t count, hf_status status)
{
    static bool has_it[TAGS];
    memset(has_it, 0, sizeof has_it);
    for (size_t done = 0; done < count;) {
        const hf_event *event = next_event(events);
        assert_int_equal(event->kind, HF_EVENT_WATCH);
        assert_int_equal(event->status == HF_OK, event->lock != NULL);
        assert_int_equal(event->status == HF_OK, *event->message == '\0');
        done -= has_it[number_of(event)];
        done += has_it[number_of(event)] = event->status == status;
    }
}

TEST(a_thousand_watches_share_a_thread_and_those_of_one_name_their_looks)
{
    enum { WATCHES = 1000, NAMES = 300, FEW_THREADS = 4 };
    hf_client *holder = open_client(LONG_LEASE_MS);
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    assert_ok(probe(holder, "n", exclusive()));
    size_t threads = count_entries("/proc/self/task");
    for (size_t i = 0; i < WATCHES; i++)
        watch(events, "n", i);
    await_all(events, WATCHES, HF_OK);
    assert_in_range(info_of(client).round_trips, 1, WATCHES / 2);

    for (size_t i = 0; i < NAMES; i++)
        watch(events, numbered(i), i);
    await_all(events, NAMES, HF_OK);
    assert_in_range(count_entries("/proc/self/task"), 1, threads + FEW_THREADS);
    for (size_t i = 0; i < NAMES; i += NAMES / 3 - 1) {
        take(holder, numbered(i), exclusive());
        assert_string_equal(expect_lock(events, i)->name, numbered(i));
    }
}

/* With a timeout for each name in turn, this would outlast the test's patience. */
TEST(every_watch_hears_of_a_silent_store_and_of_its_return)
{
    enum { NAMES = 300 };
    hf_client *client = open_linked_client("timeout=1s");
    hf_events *events = open_events(client);
    wait_until(hf_ping(client) == HF_OK);
    for (size_t i = 0; i < NAMES; i++)
        watch(events, numbered(i), i);
    await_all(events, NAMES, HF_OK);
    tell_link("cut");
    await_all(events, NAMES, HF_UNAVAILABLE);
    tell_link("heal");
    await_all(events, NAMES, HF_OK);
}

/* Ends watches in each way, at any point of their looks, until the client is shut down. */
static void *come_and_go(void *client)
{
    static atomic_uint turns;
    for (;;) {
        unsigned turn = turns++;
        const char *name = numbered(turn % 2);
        hf_events *events;
        hf_request request;
        if (hf_events_new(client, &events) != HF_OK)
            return NULL;
        hf_status status = hf_watch_start(events, name, NULL, &request);
        if (status == HF_OK && turn % 3 == 0)
            status =
                hf_watch(client, name, HF_FOREVER, NULL, turn < 300 ? stop : shut_down, client);
        bool ended = true;
        if (status == HF_OK && turn % 5 < 3) {
            hf_request_cancel(request);
            const hf_event *event = hf_events_next(events);
            ended = event && event->kind == HF_EVENT_WATCH_ENDED && !hf_events_next(events);
        }
        hf_events_free(events);
        if (!ended)
            return strdup("a cancelled watch gave more or less than its end");
        if (status != HF_OK)
            return status == HF_CANCELLED ? NULL : strdup(hf_last_error());
    }
}

TEST(threads_start_and_end_watches_until_a_callback_shuts_their_client_down)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    take(client, numbered(0), exclusive());
    watch(events, numbered(0), 1);
    run_threads(8, come_and_go, client);
    close_client(client);
    expect(events, HF_EVENT_WATCH_ENDED, HF_CANCELLED, 1);
}
