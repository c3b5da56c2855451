/* Requests and replies that go missing. The names of these tests start with "by_link". */
#include "queue.h"

/* Its connection is ready, so that the next request on the link is the one under test. */
static hf_client *open_warm_client(const char *parameters)
{
    hf_client *client = open_linked_client(parameters);
    add_now(client, "warm");
    assert_ok(hf_task_finish(deliver(client, usual(), "warm", 1)));
    return client;
}

TEST(by_link_a_lost_reply_repeats_nothing_and_leaves_no_doubt)
{
    hf_client *client = open_warm_client("");
    tell_link("drop_reply");
    add_now(client, "a");
    add_now(client, "b");
    tell_link("drop_reply");
    hf_hold hold = deliver(client, usual(), "a", 1);
    assert_counts(client, "1 0 1 0");
    tell_link("drop_reply");
    assert_ok(hf_task_finish(hold));
    assert_counts(client, "1 0 0 0");
    tell_link("wait_for_fault 3");
}

TEST(by_link_an_add_that_arrives_after_its_task_has_finished_adds_nothing)
{
    hf_client *client = open_warm_client("");
    for (int others = 0; others < 2; others++) {
        tell_link("hold_request");
        add_now(client, "a");
        assert_ok(hf_task_finish(deliver(client, usual(), "a", 1)));
        if (others)
            assert_ok(add_later(client, "b", HOUR_MS));
        tell_link("deliver_late");
        assert_counts(client, others ? "0 1 0 0" : "0 0 0 0");
    }
    tell_link("wait_for_fault 2");
}

TEST(by_link_an_add_to_a_silent_store_is_in_doubt_and_can_be_repeated)
{
    hf_client *client = open_warm_client("timeout=2s");
    tell_link("cut");
    char id[HF_TASK_ID_SIZE];
    assert_status(hf_task_add(client, QUEUE, "v", 1, NULL, id), HF_IN_DOUBT);
    assert_error_has(id);
    tell_link("heal");
    hf_task_add_options same = {sizeof same, id, 0};
    client = open_client(0);
    hf_status status = hf_task_add(client, QUEUE, "v", 1, &same, id);
    if (status != HF_CONFLICT)
        assert_ok(status);
    assert_counts(client, "1 0 0 0");
}

TEST(by_link_a_take_whose_grant_was_not_heard_gives_its_task_back)
{
    hf_client *client = open_warm_client("lease=1h");
    hf_client *other = open_client(0);
    add_now(other, "a");
    tell_link("delay_replies 1");
    hf_task_options once = last_attempt();
    assert_status(hf_task_take(client, QUEUE, 1, &once, &(hf_task *){0}), HF_UNAVAILABLE);
    tell_link("heal");
    deliver(other, usual(), "a", 1);
}
