/* Renewals on a link that is slow or silent. */
#include <holdfast/handle.h>

#include "fixture.h"

enum { LONG_HOLDS = 12000 };

static void *take_long_leases(void *client)
{
    static atomic_size_t next;
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    options.lease_ms = 600000;
    for (size_t i; (i = next++) < LONG_HOLDS;)
        if (hf_lock(client, numbered(i), PATIENCE_MS, &options, &(hf_hold){0}) != HF_OK)
            return strdup(hf_last_error());
    return NULL;
}

/* A reconnect renews every hold. The slow replies make these take as long as far more would. */
TEST(a_broken_connection_does_not_lose_a_short_lease_behind_many_long_ones)
{
    hf_client *client = open_linked_client("replicas=0");
    run_threads(16, take_long_leases, client);
    hf_lock_options options = exclusive();
    options.lease_ms = SHORT_LEASE_MS;
    hf_hold brief = take(client, "brief", options);
    uint64_t renewals = info_of(client).renewals;

    tell_link("delay_replies 0.07");
    tell_link("drop_request");
    hf_ping(client);
    wait_until(info_of(client).renewals >= renewals + LONG_HOLDS || hf_check(brief) != HF_OK);
    tell_link("heal");
    assert_ok(hf_check(brief));
}

struct detaching {
    hf_client *client;
    int64_t wait_ms;
    hf_lock_options options;
    pthread_t thread;
    atomic_bool done;
    hf_status status;
    int64_t took_ms;
    char handle[HF_HANDLE_SIZE];
};

static void *detach(void *arg)
{
    struct detaching *call = arg;
    int64_t start = now_ms();
    call->status =
        hf_lock_detached(call->client, "n", call->wait_ms, &call->options, call->handle, NULL);
    call->took_ms = now_ms() - start;
    call->done = true;
    return NULL;
}

/* The call hears of its grant, and the renewal to a whole lease then gets no answer. */
static void grant_in_silence(struct detaching *call)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_hold hold = take(other, "n", exclusive());
    call->client = open_linked_client("timeout=100s");
    assert_int_equal(pthread_create(&call->thread, NULL, detach, call), 0);
    wait_until(count_claims(other, "n") == 2 || call->done);
    sleep_ms(200); /* for it to start listening */
    tell_link("cut_requests");
    assert_ok(hf_unlock(hold));
}

static hf_status join_detaching(struct detaching *call)
{
    assert_int_equal(pthread_join(call->thread, NULL), 0);
    tell_link("heal");
    assert_string_equal(call->handle, "");
    return call->status;
}

TEST(a_cancel_ends_the_last_renewal_of_a_detached_lock)
{
    static struct detaching call = {.wait_ms = HF_FOREVER, .options = HF_LOCK_OPTIONS_INIT};
    assert_ok(hf_cancel_new(&call.options.cancel));
    grant_in_silence(&call);
    sleep_ms(100);
    int64_t start = now_ms();
    hf_cancel_fire(call.options.cancel);
    assert_status(join_detaching(&call), HF_CANCELLED);
    assert_in_range(now_ms() - start, 0, SLACK_MS);
    hf_cancel_free(call.options.cancel);
}

TEST(the_deadline_ends_the_last_renewal_of_a_detached_lock)
{
    static struct detaching call = {.wait_ms = 500, .options = HF_LOCK_OPTIONS_INIT};
    grant_in_silence(&call);
    assert_int_not_equal(join_detaching(&call), HF_OK);
    assert_in_range(call.took_ms, 0, call.wait_ms + 500 + SLACK_MS);
}
