/* What hf_inspect() and hf_list() add from the caller's own client. */
#include "loop.h"

struct sight {
    size_t holders;
    size_t waiters;
    size_t listed;
    size_t local; /* waiters with no id */
    int64_t token;
    char last_label[32];
};

static int look(const hf_lock_info *lock, void *arg)
{
    struct sight *sight = arg;
    *sight = (struct sight){lock->holders, lock->waiters, .token = lock->claims->token};
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next) {
        sight->listed++;
        sight->local += !*claim->id && !claim->held && claim->pid == getpid();
        snprintf(sight->last_label, sizeof sight->last_label, "%s", claim->label);
    }
    return 0;
}

/* Both calls must show the same. */
static struct sight see(hf_client *client)
{
    struct sight inspected = {0};
    struct sight listed = {0};
    assert_ok(hf_inspect(client, "n", look, &inspected));
    assert_ok(hf_list(client, "n", look, &listed));
    assert_memory_equal(&inspected, &listed, sizeof listed);
    assert_int_equal(listed.listed, listed.holders + listed.waiters);
    return listed;
}

TEST_NEEDING("queue", the_waiters_inside_the_callers_client_are_shown_once_each)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold hold = take(other, "n", exclusive());
    start(events, "n", HF_FOREVER, exclusive(), 1);
    wait_until(count_claims(other, "n") == 2);
    start(events, "n", HF_FOREVER, exclusive(), 2);
    hf_lock_options labelled = exclusive();
    labelled.label = "the last";
    struct waiter waiter;
    start_waiter(&waiter, client, "n", labelled);
    wait_until(info_of(client).waiters == 3);

    struct sight sight = see(client);
    assert_true(sight.holders == 1 && sight.waiters == 3 && sight.local == 2);
    assert_string_equal(sight.last_label, labelled.label);
    assert_int_equal(see(other).waiters, 1);

    assert_ok(hf_unlock(hold));
    expect(events, HF_EVENT_LOCK, HF_OK, 1);
    sight = see(client);
    assert_true(sight.holders == 1 && sight.waiters == 2 && sight.local == 2);
    hf_shutdown(client);
    assert_status(join_waiter(&waiter), HF_CANCELLED);
}

/* Gives a hold that was passed along, whose token is therefore not the one on the store. A pass is
 * allowed only for a few milliseconds, so on a busy machine it may take several rounds. */
static hf_hold pass_along(hf_client *client, hf_client *other)
{
    hf_events *events = open_events(client);
    hf_hold hold = granted(events, "n", exclusive(), 0);
    for (int64_t give_up = now_ms() + PATIENCE_MS; see(other).token == hf_token(hold);) {
        assert_true(now_ms() < give_up);
        for (size_t i = 0; i < 2; i++)
            start(events, "n", HF_FOREVER, exclusive(), i);
        for (size_t i = 0; i < 2; i++) {
            assert_ok(hf_unlock(hold));
            hold = expect(events, HF_EVENT_LOCK, HF_OK, i)->hold;
        }
    }
    return hold;
}

TEST(a_cohorts_current_token_is_shown_and_breaks_its_hold)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = pass_along(client, open_client(LONG_LEASE_MS));
    assert_int_equal(see(client).token, hf_token(hold));
    assert_ok(hf_break(client, "n", hf_token(hold), HF_BREAK_NOW));
    assert_status(hf_renew(hold), HF_LOST);
}
