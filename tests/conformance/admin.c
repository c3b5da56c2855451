/* Seeing and breaking locks, and handles. */
#include <holdfast/handle.h>
#include <time.h>

#include "fixture.h"

struct sight {
    size_t locks;
    size_t holders;
    size_t waiters;
    hf_claim_info claims[3];
    char labels[3][32];
    size_t stop_after;
};

static int look(const hf_lock_info *lock, void *arg)
{
    struct sight *sight = arg;
    sight->holders += lock->holders;
    sight->waiters += lock->waiters;
    size_t i = 0;
    for (const hf_claim_info *claim = lock->claims; claim && i < 3; claim = claim->next, i++) {
        sight->claims[i] = *claim;
        snprintf(sight->labels[i], sizeof *sight->labels, "%s", claim->label);
    }
    return ++sight->locks == sight->stop_after;
}

TEST_NEEDING("shared queue", inspect_shows_the_holder_and_then_the_queue)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_lock_options labelled = exclusive();
    labelled.label = "备份 'job' 100%";
    hf_hold hold = take(client, "n", labelled);
    struct waiter reader;
    struct waiter writer;
    queue_waiter(&reader, "n", shared(2));
    queue_waiter(&writer, "n", exclusive());

    struct sight sight = {0};
    assert_ok(hf_inspect(client, "n", look, &sight));
    assert_true(sight.holders == 1 && sight.waiters == 2);
    const hf_claim_info *claims = sight.claims;
    assert_true(claims[0].held && !claims[0].revoked && claims[0].mode == HF_EXCLUSIVE);
    assert_int_equal(claims[0].token, hf_token(hold));
    assert_int_equal(claims[0].pid, getpid());
    assert_in_range(claims[0].held_ms, 0, PATIENCE_MS);
    if (!has_sessions())
        assert_in_range(claims[0].lease_left_ms, 1, LONG_LEASE_MS);
    assert_string_equal(sight.labels[0], labelled.label);
    assert_true(!claims[1].held && claims[1].mode == HF_SHARED && claims[1].limit == 2);
    assert_string_equal(sight.labels[1], "conformance");
    assert_true(!claims[2].held && claims[2].mode == HF_EXCLUSIVE);

    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&reader));
    assert_ok(hf_unlock(reader.hold));
    assert_ok(join_waiter(&writer));
}

static size_t count_listed(hf_client *client, const char *prefix, size_t stop_after)
{
    struct sight sight = {.stop_after = stop_after};
    assert_ok(hf_list(client, prefix, look, &sight));
    return sight.locks;
}

TEST(list_takes_its_prefix_literally)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    const char *names[] = {"a/1", "a/2", "A/3", "a*", "a%", "a_", "a\\", "[a]", "锁1", "b"};
    for (size_t i = 0; i < COUNT(names); i++)
        take(client, names[i], exclusive());
    assert_ok(probe(client, "a/gone", exclusive()));
    assert_int_equal(count_listed(client, NULL, 0), COUNT(names));
    assert_int_equal(count_listed(client, "a/", 0), 2);
    for (size_t i = 0; i < COUNT(names); i++)
        assert_int_equal(count_listed(client, names[i], 0), 1);
    assert_int_equal(count_listed(client, "锁", 0), 1);
    assert_int_equal(count_listed(client, "c", 0), 0);
    assert_int_equal(count_listed(client, "", 3), 3);
}

TEST(a_broken_lock_goes_to_its_successor_only_when_the_holder_lets_go)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    if (has_sessions()) {
        assert_status(hf_break(client, "n", hf_token(hold), 0), HF_UNSUPPORTED);
        assert_ok(hf_renew(hold));
        return;
    }
    struct waiter successor;
    queue_waiter(&successor, "n", exclusive());
    assert_ok(hf_break(client, "n", hf_token(hold), 0));
    assert_status(hf_renew(hold), HF_LOST);
    assert_error_has("broken");
    struct sight sight = {0};
    assert_ok(hf_inspect(client, "n", look, &sight));
    assert_true(sight.claims[0].revoked);
    sleep_ms(200);
    assert_false(successor.done);
    assert_status(hf_unlock(hold), HF_LOST);
    assert_ok(join_waiter(&successor));
}

TEST_NEEDING("shared", break_touches_only_the_hold_with_that_token)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    assert_status(hf_break(client, "n", 0, HF_BREAK_ALL | HF_BREAK_NOW), HF_NOT_FOUND);
    hf_hold kept = take(client, "n", shared(0));
    hf_hold broken = take(open_client(LONG_LEASE_MS), "n", shared(0));
    struct waiter writer;
    queue_waiter(&writer, "n", exclusive());
    assert_status(hf_break(client, "n", INT64_MAX, HF_BREAK_NOW), HF_NOT_FOUND);
    assert_ok(hf_break(client, "n", hf_token(broken), HF_BREAK_NOW));
    assert_status(hf_renew(broken), HF_LOST);
    assert_ok(hf_renew(kept));
    assert_ok(hf_break(client, "n", 0, HF_BREAK_ALL | HF_BREAK_NOW));
    assert_ok(join_waiter(&writer));
    assert_ok(hf_renew(writer.hold));
}

TEST(a_handle_shows_another_client_whether_a_hold_is_live)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_hold hold = take(open_client(LONG_LEASE_MS), "a.b c/锁", exclusive());
    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_handle_of(hold, handle));
    assert_ok(hf_handle_check(other, handle));
    assert_ok(hf_handle_release(other, handle));
    assert_status(hf_handle_check(other, handle), HF_LOST);
    assert_status(hf_unlock(hold), HF_LOST);
}

struct relay {
    hf_client *client;
    hf_client *other;
    char previous[HF_HANDLE_SIZE]; /* guarded by the lock itself */
    atomic_uint turns;
};

static const char *check_handles(struct relay *relay, hf_hold hold)
{
    int64_t token;
    if (*relay->previous && hf_handle_release(relay->other, relay->previous) != HF_LOST)
        return "a predecessor's handle released the lock";
    if (hf_handle_of(hold, relay->previous) != HF_OK ||
        hf_handle_parse(relay->previous, NULL, &token) != HF_OK || token != hf_token(hold))
        return "the handle has another hold's token";
    if (hf_handle_check(relay->other, relay->previous) != HF_OK)
        return "the handle is not live";
    return NULL;
}

static void *take_turns(void *arg)
{
    struct relay *relay = arg;
    const char *failure = NULL;
    for (int round = 0; round < 20 && !failure; round++) {
        hf_hold hold;
        if (hf_lock(relay->client, "n", PATIENCE_MS, NULL, &hold) != HF_OK)
            return strdup(hf_last_error());
        if (relay->turns++ % 4 > 1)
            failure = check_handles(relay, hold);
        hf_unlock(hold);
    }
    return failure ? strdup(failure) : NULL;
}

TEST(a_handle_names_one_hold_although_threads_pass_a_claim_along)
{
    struct relay relay = {.client = open_client(LONG_LEASE_MS),
                          .other = open_client(LONG_LEASE_MS)};
    run_threads(8, take_turns, &relay);
}

TEST(a_detached_lock_outlives_its_client_for_one_lease_at_a_time)
{
    hf_client *first = open_client(LONG_LEASE_MS);
    char handle[HF_HANDLE_SIZE];
    hf_lock_options brief = exclusive();
    brief.lease_ms = 3000;
    hf_status status = hf_lock_detached(first, "n", HF_TRY, &brief, handle, NULL);
    assert_status(status, has_sessions() ? HF_UNSUPPORTED : HF_OK);
    if (has_sessions())
        return;
    close_client(first);

    hf_client *second = open_client(LONG_LEASE_MS);
    assert_ok(hf_handle_renew(second, handle, LONG_LEASE_MS));
    assert_ok(hf_handle_renew(second, handle, 500)); /* which must not shorten it */
    sleep_ms(600);
    assert_status(probe(second, "n", exclusive()), HF_BUSY);
    assert_ok(hf_handle_release(second, handle));
    assert_status(hf_handle_renew(second, handle, 0), HF_LOST);

    brief.lease_ms = 1000;
    assert_ok(hf_lock_detached(second, "n", HF_TRY, &brief, handle, NULL));
    hf_hold successor = take(second, "n", exclusive());
    assert_status(hf_handle_release(second, handle), HF_LOST);
    assert_ok(hf_renew(successor));
}

TEST(the_store_tells_its_time)
{
    int64_t before = (int64_t)time(NULL) * 1000;
    int64_t unix_ms;
    assert_ok(hf_store_time(open_client(LONG_LEASE_MS), &unix_ms));
    assert_in_range(unix_ms, before, (int64_t)time(NULL) * 1000 + 1100);
}
