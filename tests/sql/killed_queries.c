/* Work on $TEST_STORE while its queries are being killed. A call may then fail, but not lie. */
#include <holdfast/collection.h>
#include <holdfast/record.h>
#include <holdfast/task.h>

#include "fixture.h"

enum { STORM_MS = 2000, BACKLOG = 8 };

/* Repeats a call that is safe to repeat until it has an answer. */
#define answer_to(call)                                                                            \
    __extension__({                                                                                \
        hf_status last_;                                                                           \
        wait_until((last_ = (call)) != HF_UNAVAILABLE && last_ != HF_IN_DOUBT);                    \
        last_;                                                                                     \
    })

static hf_client *open_in_storm(void)
{
    hf_client *client;
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    assert_ok(answer_to(hf_ping(client)));
    return client;
}

TEST(a_record_that_was_deleted_is_gone)
{
    hf_client *client = open_in_storm();
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end;) {
        assert_ok(answer_to(hf_record_put(client, "k", "v", 1, HF_VERSION_ANY, 0, NULL)));
        answer_to(hf_record_delete(client, "k", HF_VERSION_ANY, 0));
        assert_status(answer_to(hf_record_get(client, "k", 0, &(hf_record){0})), HF_NOT_FOUND);
    }
    hf_close(client);
}

TEST(a_queue_gives_each_element_at_most_once_and_keeps_the_rest)
{
    hf_client *client = open_in_storm();
    int64_t pushed = 0;
    int64_t popped = -1;
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end;) {
        for (int added = 0; added < (popped < 0 ? BACKLOG : 1); pushed++)
            added += hf_queue_push(client, "c", HF_BACK, &pushed, sizeof pushed) == HF_OK;
        hf_element element;
        assert_ok(answer_to(hf_queue_peek(client, "c", HF_FRONT, &element)));
        free(element.data);
        hf_status status = hf_queue_pop(client, "c", HF_FRONT, HF_TRY, NULL, &element);
        if (status == HF_UNAVAILABLE || status == HF_IN_DOUBT)
            continue;
        assert_ok(status);
        int64_t number = *(int64_t *)element.data;
        free(element.data);
        assert_true(number > popped);
        popped = number;
    }
    hf_close(client);
}

TEST(a_task_that_is_held_can_be_finished_and_a_delayed_one_is_not_drained)
{
    hf_client *client = open_in_storm();
    hf_task_add_options later = {sizeof later, "later", LONG_LEASE_MS * INT64_C(100)};
    answer_to(hf_task_add(client, "q", "", 0, &later, NULL));
    hf_task_options drain = HF_TASK_OPTIONS_INIT;
    drain.drain = 1;
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end;) {
        hf_task_add(client, "q", "", 0, NULL, NULL);
        hf_task *task;
        hf_status status;
        while ((status = hf_task_take(client, "q", HF_TRY, &drain, &task)) == HF_OK) {
            assert_int_not_equal(hf_task_finish(task->hold), HF_LOST);
            hf_task_free(task);
        }
        if (status != HF_UNAVAILABLE)
            assert_status(status, HF_BUSY);
    }
    hf_close(client);
}

TEST(a_lock_that_is_held_is_not_granted_and_one_that_was_unlocked_is_free)
{
    hf_client *client = open_in_storm();
    hf_lock_options options = exclusive();
    options.owner = HF_OWNER_UNIQUE;
    size_t round = 0;
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end; round++) {
        const char *name = numbered(round);
        hf_hold hold;
        if (hf_lock(client, name, HF_TRY, &options, &hold) != HF_OK)
            continue;
        hf_status second = hf_lock(client, name, HF_TRY, &options, &(hf_hold){0});
        assert_int_not_equal(second, HF_OK);
        if (hf_unlock(hold) == HF_OK && second == HF_BUSY)
            assert_int_not_equal(probe(client, name, options), HF_BUSY);
    }
    hf_close(client);
}
