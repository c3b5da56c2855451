/* What only a C caller can see of the ZooKeeper store in $TEST_STORE. */
#include <holdfast/handle.h>

#include "test.h"

static hf_client *open_client(void)
{
    hf_client *client;
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    return client;
}

TEST(a_handle_is_refused_with_the_reason)
{
    hf_client *client = open_client();
    char handle[HF_HANDLE_SIZE];
    assert_status(hf_lock_detached(client, "n", HF_TRY, NULL, handle, NULL), HF_UNSUPPORTED);
    assert_error_has("ends with the session");
    hf_close(client);
}

TEST(the_programs_random_numbers_are_not_reseeded)
{
    srandom(7);
    long expected = random();
    srandom(7);
    hf_client *client = open_client();
    hf_hold hold;
    assert_ok(hf_lock(client, "n", HF_FOREVER, NULL, &hold));
    hf_close(client);
    assert_int_equal(random(), expected);
}
