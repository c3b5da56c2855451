/* Run by tests/sql/test_collections.py, on a file of its own in $TEST_FILE. */
#include "elements.h"

TEST(on_sqlite_neither_locks_nor_collections_keep_the_other_out_of_a_truncated_file)
{
    hf_client *client = open_client(0);
    const char *path = getenv("TEST_FILE");
    assert_non_null(path);
    assert_ok(probe(client, "lock", exclusive()));
    assert_ok(hf_counter_set(client, "n", 1));

    assert_int_equal(truncate(path, 0), 0);
    wait_until(probe(client, "lock", exclusive()) == HF_OK);
    assert_int_equal(truncate(path, 0), 0);
    wait_until(hf_counter_set(client, "n", 1) == HF_OK);
}
