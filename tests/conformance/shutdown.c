/* hf_shutdown(). */
#include <holdfast/handle.h>
#include <holdfast/once.h>
#include <holdfast/record.h>

#include "fixture.h"

enum call { WAIT, TRY, LOCK_ALL, PING, GET, PUT, INSPECT, LIST, BREAK, TIME, ONCE, CALLS };

static int ignore_lock(const hf_lock_info *lock, void *arg)
{
    (void)lock, (void)arg;
    return 0;
}

static hf_status lock_and_unlock(hf_client *client, const char *name, int64_t wait_ms)
{
    hf_hold hold;
    hf_status status = hf_lock(client, name, wait_ms, NULL, &hold);
    /* An unlock must not be cancelled, so make that a status that no test accepts. */
    return status == HF_OK && hf_unlock(hold) != HF_OK ? HF_NOT_OWNER : status;
}

static hf_status make(hf_client *client, enum call call)
{
    hf_hold holds[2];
    hf_record record = {0};
    hf_status status;
    if ((call == GET || call == PUT || call == ONCE) && !store_has("records"))
        call = PING;
    switch (call) {
    case WAIT:
        return lock_and_unlock(client, "a", HF_FOREVER);
    case TRY:
        return lock_and_unlock(client, "tried", HF_TRY);
    case LOCK_ALL:
        status = hf_lock_all(client, (const char *[]){"a", "b"}, 2, HF_FOREVER, NULL, holds);
        return status == HF_OK && hf_unlock_all(holds, 2) != HF_OK ? HF_NOT_OWNER : status;
    case PING:
        return hf_ping(client);
    case GET:
        status = hf_record_get(client, "k", 0, &record);
        free(record.value);
        return status;
    case PUT:
        return hf_record_put(client, "k", "v", 1, HF_VERSION_ANY, 0, NULL);
    case INSPECT:
        return hf_inspect(client, "a", ignore_lock, NULL);
    case LIST:
        return hf_list(client, NULL, ignore_lock, NULL);
    case BREAK:
        return hf_break(client, "unused", 0, HF_BREAK_ALL | HF_BREAK_NOW);
    case TIME:
        return hf_store_time(client, &(int64_t){0});
    default:
        return hf_once_check(client, "job", "period");
    }
}

/* A thread that repeats one call for as long as the store answers it. */
struct caller {
    hf_client *client;
    enum call call;
    hf_status status;
    pthread_t thread;
};

static void *repeat_call(void *arg)
{
    struct caller *caller = arg;
    while ((caller->status = make(caller->client, caller->call)) == HF_OK ||
           caller->status == HF_NOT_FOUND)
        sleep_ms(1);
    return NULL;
}

static void start_caller(struct caller *caller, hf_client *client, enum call call)
{
    *caller = (struct caller){client, call, .status = HF_OK};
    assert_int_equal(pthread_create(&caller->thread, NULL, repeat_call, caller), 0);
}

static void start_callers(struct caller callers[CALLS], hf_client *client)
{
    for (size_t i = 0; i < CALLS; i++)
        start_caller(&callers[i], client, (enum call)i);
}

static void assert_callers_cancelled(struct caller callers[CALLS])
{
    for (size_t i = 0; i < CALLS; i++)
        assert_int_equal(pthread_join(callers[i].thread, NULL), 0);
    for (size_t i = 0; i < CALLS; i++) {
        bool writes = i == PUT || i == BREAK;
        if (callers[i].status != HF_CANCELLED && !(writes && callers[i].status == HF_IN_DOUBT))
            fail_msg("call %zu ended with '%s'", i, hf_status_text(callers[i].status));
    }
}

TEST(a_shutdown_ends_waits_and_later_calls_and_its_holds_are_still_renewed)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_client *client = open_client(SHORT_LEASE_MS);
    take(other, "busy", exclusive());
    hf_hold hold = take(client, "n", exclusive());
    struct waiter waiters[3];
    for (size_t i = 0; i < COUNT(waiters); i++)
        start_waiter(&waiters[i], client, i ? "busy" : "n", exclusive());
    wait_until(info_of(client).waiters == COUNT(waiters) && waits_behind(client, other, "busy"));

    hf_shutdown(NULL);
    hf_shutdown(client);
    hf_shutdown(client);
    for (size_t i = 0; i < COUNT(waiters); i++)
        assert_status(join_waiter(&waiters[i]), HF_CANCELLED);
    for (size_t i = 0; i < CALLS; i++)
        assert_status(make(client, (enum call)i), HF_CANCELLED);
    assert_error_has("shut down");
    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_handle_of(hold, handle));
    assert_status(hf_handle_check(client, handle), HF_CANCELLED);
    wait_until(count_claims(other, "busy") == 1);

    uint64_t renewals = info_of(client).renewals;
    wait_until(info_of(client).renewals > renewals);
    assert_ok(hf_renew(hold));
    assert_status(probe(other, "n", exclusive()), HF_BUSY);
    assert_ok(hf_unlock(hold));
    assert_ok(probe(other, "n", exclusive()));
}

TEST(a_shutdown_ends_every_call_that_waits_for_a_silent_store)
{
    static struct caller callers[CALLS];
    hf_client *client = open_linked_client("timeout=100s");
    assert_ok(make(client, PUT));
    tell_link("cut");
    start_callers(callers, client);
    sleep_ms(200);
    int64_t start = now_ms();
    hf_shutdown(client);
    assert_callers_cancelled(callers);
    assert_in_range(now_ms() - start, 0, 500 + SLACK_MS);
    tell_link("heal");
}

/* Each call has a client to itself, whose connection is ready, so that its request does leave. */
TEST(a_shutdown_ends_every_call_whose_request_has_no_reply)
{
    static struct caller callers[CALLS];
    hf_client *clients[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        clients[i] = open_linked_client("timeout=100s");
        hf_status status = make(clients[i], (enum call)i);
        assert_true(status == HF_OK || status == HF_NOT_FOUND);
    }
    tell_link("cut");
    for (size_t i = 0; i < CALLS; i++)
        start_caller(&callers[i], clients[i], (enum call)i);
    sleep_ms(200);
    int64_t start = now_ms();
    for (size_t i = 0; i < CALLS; i++)
        hf_shutdown(clients[i]);
    assert_callers_cancelled(callers);
    assert_in_range(now_ms() - start, 0, 500 + SLACK_MS);
    tell_link("heal");
}

static void *shut_down(void *client)
{
    hf_shutdown(client);
    return NULL;
}

TEST(a_shutdown_may_race_with_every_call_and_leaves_no_hold)
{
    static struct caller callers[CALLS];
    hf_client *other = open_client(LONG_LEASE_MS);
    for (int64_t round = 0; round < 6; round++) {
        hf_client *client = open_client_with("lease=2s&timeout=60s", NULL);
        start_callers(callers, client);
        sleep_ms(round * round);
        run_threads(2, shut_down, client);
        assert_callers_cancelled(callers);
        hf_client_info info = info_of(client);
        assert_true(info.holds == 0 && info.waiters == 0);
        close_client(client);
        wait_until(probe(other, "tried", exclusive()) == HF_OK);
    }
}
