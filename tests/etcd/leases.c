/* Holds that share a lease. */
#include <holdfast/async.h>
#include <holdfast/handle.h>
#include <pthread.h>

#include "fixture.h"

static int count_lock(const hf_lock_info *lock, void *count)
{
    *(size_t *)count += lock->holders;
    return 0;
}

/* test_leases.py counts the server's requests between the two marks. */
TEST(ten_thousand_holds_are_renewed_and_listed)
{
    enum { HOLDS = 10000, LEASE_MS = 9000 };
    hf_client *client = open_client(LEASE_MS);
    hf_events *events;
    assert_ok(hf_events_new(client, &events));
    for (size_t i = 0; i < HOLDS; i++)
        assert_ok(hf_lock_start(events, numbered(i), PATIENCE_MS, NULL, NULL, NULL));
    for (size_t granted = 0; granted < HOLDS;) {
        const hf_event *event = hf_events_next(events);
        if (!event) {
            assert_true(readable(hf_events_fd(events), PATIENCE_MS));
            continue;
        }
        assert_ok(event->status);
        granted++;
    }
    tell_link("mark");
    uint64_t before = info_of(client).renewals;
    wait_until(info_of(client).renewals >= before + HOLDS);
    tell_link("mark");

    size_t listed = 0;
    assert_ok(hf_list(client, NULL, count_lock, &listed));
    assert_int_equal(listed, HOLDS);
    assert_int_equal(info_of(client).losses, 0);
    hf_events_free(events);
}

static int note_lease(const hf_lock_info *lock, void *ms)
{
    *(int64_t *)ms = lock->claims->lease_left_ms;
    return 0;
}

/* Keeps the shared lease alive, and fails if the name has no claim. */
static int64_t lease_beside(hf_client *client, hf_hold neighbour, const char *name)
{
    int64_t ms;
    assert_ok(hf_renew(neighbour));
    assert_ok(hf_inspect(client, name, note_lease, &ms));
    return ms;
}

TEST(a_detached_hold_runs_down_beside_one_that_is_renewed)
{
    enum { LEASE_MS = 20000 };
    hf_client *client = open_client(LEASE_MS);
    hf_hold neighbour = take(client, "neighbour", exclusive());
    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_detach(take(client, "later", exclusive()), handle));
    assert_ok(hf_lock_detached(client, "at once", HF_TRY, NULL, handle, NULL));
    wait_until(lease_beside(client, neighbour, "later") < LEASE_MS - 2000 &&
               lease_beside(client, neighbour, "at once") < LEASE_MS - 2000);
}

static void *take_and_exit(void *client)
{
    hf_hold hold;
    return hf_lock(client, "n", HF_TRY, NULL, &hold) == HF_OK ? NULL : strdup(hf_last_error());
}

TEST(the_hold_of_a_thread_that_exited_does_not_live_on_through_its_neighbour)
{
    use_blocking_api();
    hf_client *client = open_client(SHORT_LEASE_MS);
    hf_hold neighbour = take(client, "neighbour", exclusive());
    int64_t start = now_ms();
    run_threads(1, take_and_exit, client);
    take(open_client(LONG_LEASE_MS), "n", exclusive());
    assert_in_range(now_ms() - start, SHORT_LEASE_MS, SHORT_LEASE_MS + SLACK_MS);
    assert_ok(hf_renew(neighbour));
}

static void *renew_by_handle(void *handle)
{
    static pthread_mutex_t fixture = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&fixture);
    hf_client *client = open_client(LONG_LEASE_MS);
    pthread_mutex_unlock(&fixture);
    for (int64_t lease_ms = 3000; lease_ms <= 9000; lease_ms += 2000) {
        int64_t left_ms = 0;
        int64_t start = now_ms();
        if (hf_handle_renew(client, handle, lease_ms) != HF_OK ||
            hf_inspect(client, "n", note_lease, &left_ms) != HF_OK)
            return strdup(hf_last_error());
        if (left_ms + 500 < lease_ms - (now_ms() - start))
            return strdup("another renewal shortened the lease");
    }
    return NULL;
}

TEST(renewals_of_many_lengths_through_one_handle_shorten_nothing)
{
    hf_client *client = open_client(SHORT_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_handle_of(hold, handle));
    run_threads(4, renew_by_handle, handle);
    assert_in_range(lease_beside(client, hold, "n"), 9000 - SLACK_MS, 20000);
    assert_ok(hf_unlock(hold));
}
