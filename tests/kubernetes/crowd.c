/* Many waiters in one client. */
#include "fixture.h"

TEST(waiters_for_many_names_need_few_threads_connections_and_requests)
{
    enum { NAMES = 60 };
    static char names[NAMES][32];
    static hf_hold holds[NAMES];
    static struct waiter waiters[NAMES];
    hf_client *holder = open_client_with("lease=1h", NULL);
    for (size_t i = 0; i < NAMES; i++) {
        snprintf(names[i], sizeof names[i], "%s", numbered(i));
        holds[i] = take(holder, names[i], exclusive());
    }
    size_t threads = count_entries("/proc/self/task");
    size_t fds = count_entries("/proc/self/fd");

    hf_client *client = open_linked_client("timeout=60s");
    for (size_t i = 0; i < NAMES; i++)
        start_waiter(&waiters[i], client, names[i], exclusive());
    /* The core sends each claim again every second, and the watch answers for it. */
    wait_until(info_of(client).request_time.count > UINT64_C(6) * NAMES);
    assert_in_range(info_of(client).round_trips, NAMES, 3 * NAMES + 10);
    assert_in_range(count_entries("/proc/self/task"), 0, threads + NAMES + 8);
    /* libcurl adds two descriptors to each connection. */
    assert_in_range(count_entries("/proc/self/fd"), 0, fds + 24);

    assert_ok(hf_unlock_all(holds, NAMES));
    for (size_t i = 0; i < NAMES; i++) {
        assert_ok(join_waiter(&waiters[i]));
        assert_ok(hf_unlock(waiters[i].hold));
    }
}
