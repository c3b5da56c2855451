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

TEST(an_element_that_is_there_is_found)
{
    hf_client *client = open_in_storm();
    wait_until(hf_list_append(client, "list", "v", 1) == HF_OK);
    assert_ok(answer_to(hf_set_add(client, "set", "v", 1, NULL)));
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end;) {
        hf_element element;
        assert_ok(answer_to(hf_list_get(client, "list", 0, &element)));
        free(element.data);
        assert_ok(answer_to(hf_set_contains(client, "set", "v", 1)));
    }
    hf_close(client);
}

static int see_element(const void *data, size_t size, void *seen)
{
    (void)data;
    (void)size;
    return *(bool *)seen = true;
}

static int see_lock(const hf_lock_info *lock, void *seen)
{
    return *(bool *)seen = lock->holders == 1;
}

static int see_task(const hf_task_info *task, void *seen)
{
    (void)task;
    return *(bool *)seen = true;
}

/* The call's visitor sets `seen`. */
#define assert_sees(call)                                                                          \
    do {                                                                                           \
        bool seen = false;                                                                         \
        assert_ok(answer_to(call));                                                                \
        assert_true(seen);                                                                         \
    } while (0)

TEST(no_listing_comes_back_empty)
{
    hf_client *client = open_in_storm();
    wait_until(hf_list_append(client, "list", "v", 1) == HF_OK);
    assert_ok(answer_to(hf_set_add(client, "set", "v", 1, NULL)));
    wait_until(hf_task_add(client, "q", "", 0, NULL, NULL) == HF_OK);
    hf_hold hold;
    wait_until(hf_lock(client, "n", HF_TRY, NULL, &hold) == HF_OK);
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end;) {
        assert_sees(hf_list_range(client, "list", 0, 9, see_element, &seen));
        assert_sees(hf_set_members(client, "set", see_element, &seen));
        assert_sees(hf_inspect(client, "n", see_lock, &seen));
        assert_sees(hf_task_list(client, "q", HF_TASK_READY, see_task, &seen));
        int64_t counts[HF_TASK_STATES];
        assert_ok(answer_to(hf_task_count(client, "q", counts)));
        assert_true(counts[HF_TASK_READY] > 0);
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

/* test_killed_queries.py makes the dead tasks. Each queue gets one call, since a call that failed
 * may still have its tasks locked. */
TEST(every_dead_task_is_retried)
{
    enum { QUEUES = 2048, DEAD_IN_EACH = 4 };
    hf_client *client = open_in_storm();
    size_t queue = 0;
    for (int64_t end = now_ms() + STORM_MS; now_ms() < end && queue < QUEUES; queue++) {
        int64_t count;
        if (hf_task_retry(client, numbered(queue), NULL, &count) == HF_OK)
            assert_int_equal(count, DEAD_IN_EACH);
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
