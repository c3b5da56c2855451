/* Holds that pass from one client to another. */
#include <holdfast/handle.h>
#include <string.h>

#include "fixture.h"

static int note_lease(const hf_lock_info *lock, void *arg)
{
    *(int64_t *)arg = lock->claims->lease_left_ms;
    return 0;
}

static int64_t stored_lease_ms(hf_client *client, const char *name)
{
    int64_t ms = 0;
    assert_ok(hf_inspect(client, name, note_lease, &ms));
    return ms;
}

TEST(a_hold_is_detached_by_one_client_and_attached_by_another)
{
    hf_client *first = open_client(LONG_LEASE_MS);
    hf_client *second = open_client(SHORT_LEASE_MS);
    char handle[HF_HANDLE_SIZE];
    hf_hold hold, attached, again;
    assert_ok(hf_lock(first, "n", PATIENCE_MS, NULL, &hold));
    if (has_sessions()) {
        assert_status(hf_detach(hold, handle), HF_UNSUPPORTED);
        assert_ok(hf_handle_of(hold, handle));
        assert_status(hf_attach(second, handle, NULL, &attached), HF_UNSUPPORTED);
        assert_status(hf_release_by_id(second, "n", "id", NULL), HF_UNSUPPORTED);
        assert_ok(hf_unlock(hold));
        return;
    }
    assert_ok(hf_lock(first, "n", HF_TRY, NULL, &again));
    assert_status(hf_detach(hold, handle), HF_INVALID);
    assert_string_equal(handle, "");
    assert_ok(hf_unlock(again));
    assert_ok(hf_detach(hold, handle));
    assert_status(hf_check(hold), HF_NOT_OWNER);
    close_client(first);

    assert_ok(hf_attach(second, handle, NULL, &attached));
    assert_int_equal(hf_token(attached), hf_token(hold));
    assert_int_equal(hf_lease_ms(attached), LONG_LEASE_MS);
    assert_int_equal(hf_mode_of(attached), HF_EXCLUSIVE);
    assert_status(hf_attach(second, handle, NULL, &again), HF_INVALID);
    assert_ok(hf_lock(second, "n", HF_TRY, NULL, &again));
    assert_ok(hf_unlock(again));
    assert_ok(hf_handle_check(second, handle));
    assert_ok(hf_unlock(attached));
    assert_int_equal(count_claims(second, "n"), 0);
    assert_status(hf_attach(second, handle, NULL, &attached), HF_LOST);
}

TEST(unlocking_a_stale_attachment_spares_a_later_hold_of_the_same_id)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_client *stale = open_client(LONG_LEASE_MS);
    char handle[HF_HANDLE_SIZE], later[HF_HANDLE_SIZE];
    int64_t token, same;
    hf_hold hold;
    assert_ok(hf_lock_by_id(client, "n", "web1", HF_TRY, NULL, handle, &token));
    assert_ok(hf_attach(stale, handle, NULL, &hold));
    assert_ok(hf_lock_by_id(stale, "n", "web1", HF_TRY, NULL, later, &same));
    assert_int_equal(same, token);
    assert_ok(hf_release_by_id(client, "n", "web1", &same));
    assert_int_equal(same, token);
    assert_status(hf_release_by_id(client, "n", "web1", NULL), HF_NOT_FOUND);

    assert_ok(hf_lock_by_id(client, "n", "web1", HF_TRY, NULL, later, NULL));
    assert_status(hf_unlock(hold), HF_LOST);
    close_client(stale);

    /* Closing sends its releases as one batch. */
    hf_client *closing = open_client(LONG_LEASE_MS);
    assert_ok(hf_attach(closing, later, NULL, &hold));
    take(closing, "other", exclusive());
    assert_ok(hf_handle_release(client, later));
    assert_ok(hf_lock_by_id(client, "n", "web1", HF_TRY, NULL, later, NULL));
    close_client(closing);
    assert_ok(hf_handle_check(client, later));
    assert_int_equal(count_claims(client, "other"), 0);
}

TEST(keep_ms_lengthens_the_lease_on_the_store_and_not_the_holders_deadline)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_lock_options options = exclusive();
    options.keep_ms = HF_LEASE_MAX_MS + 1;
    assert_status(probe(client, "n", options), HF_INVALID);
    options.keep_ms = HF_LEASE_MAX_MS;
    hf_hold hold = take(client, "n", options);
    wait_until(stored_lease_ms(client, "n") > HF_LEASE_MAX_MS / 2);
    assert_ok(hf_renew(hold));
    assert_in_range(hf_remaining_ms(hold), 1, LONG_LEASE_MS);

    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_detach(hold, handle));
    assert_ok(hf_handle_set_lease(client, handle, LONG_LEASE_MS));
    assert_in_range(stored_lease_ms(client, "n"), 1, LONG_LEASE_MS);
}

enum { TWINS = 12 };

struct twins {
    hf_client *client;
    hf_hold blocker;
    atomic_int started;
    _Atomic int64_t token;
};

/* The last thread lets the others in. */
static void *ask_as_twin(void *arg)
{
    struct twins *twins = arg;
    if (++twins->started > TWINS) {
        wait_until(info_of(twins->client).waiters == TWINS);
        return hf_unlock(twins->blocker) == HF_OK ? NULL : strdup(hf_last_error());
    }
    char handle[HF_HANDLE_SIZE];
    int64_t token;
    if (hf_lock_by_id(twins->client, "n", "web1", PATIENCE_MS, NULL, handle, &token) != HF_OK)
        return strdup(hf_last_error());
    int64_t other = atomic_exchange(&twins->token, token);
    return other == 0 || other == token ? NULL : strdup("one id got two tokens");
}

TEST(threads_that_wait_with_one_id_all_get_the_same_hold)
{
    struct twins twins = {.client = open_client(LONG_LEASE_MS)};
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    twins.blocker = take(twins.client, "n", options);
    run_threads(TWINS + 1, ask_as_twin, &twins);
    assert_int_equal(count_claims(twins.client, "n"), 1);
}
