/* One SQL client that uses both locks and collections. tests/sql/test_collections.py runs these. */
#include "elements.h"

static void truncate_while_idle(void)
{
    const char *path = getenv("TEST_FILE");
    assert_true(path && truncate(path, 0) == 0);
    sleep_ms(10); /* a pool does not check a connection that was used just now */
}

TEST(beside_locks_a_truncated_file_is_opened_again_by_either)
{
    hf_client *client = open_client(0);
    assert_ok(probe(client, "lock", exclusive()));
    assert_ok(hf_counter_set(client, "n", 1));

    truncate_while_idle();
    assert_ok(probe(client, "lock", exclusive()));
    truncate_while_idle();
    assert_ok(hf_counter_set(client, "n", 1));
}

static atomic_int additions_ended;

static void *add_one(void *client)
{
    hf_counter_add(client, "n", 1, NULL);
    additions_ended++;
    return NULL;
}

/* Here a cut link is a transaction that has locked the counter's row. */
TEST(beside_locks_writes_that_wait_for_a_collection_take_no_connection_from_locks)
{
    hf_client *client = open_client_with("timeout=60s", NULL);
    assert_ok(hf_counter_set(client, "n", 0));
    tell_link("cut");
    uint64_t requests = info_of(client).round_trips;
    pthread_t threads[12];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_one, client), 0);
    wait_until(info_of(client).round_trips >= requests + 4);

    hf_hold hold = take(client, "n", exclusive());
    assert_ok(hf_renew(hold));
    assert_ok(hf_unlock(hold));
    assert_int_equal(additions_ended, 0);
    tell_link("heal");
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_number(hf_counter_get(client, "n", &number), COUNT(threads));
}
