/* A delivery as a hold. */
#include <holdfast/handle.h>

#include "queue.h"

/* Stands in for a worker that hangs: its lease is not renewed. */
static hf_task_options unrenewed(int64_t attempts)
{
    hf_task_options options = usual();
    options.attempts = attempts;
    options.max_hold_ms = SHORT_LEASE_MS;
    return options;
}

TEST(a_delivery_lasts_while_it_is_renewed_and_no_longer)
{
    hf_client *client = open_client(SHORT_LEASE_MS);
    hf_client *other = open_client(0);
    add_now(client, "kept");
    add_now(client, "poison");
    add_now(client, "a");
    hf_task_options labelled = usual();
    labelled.label = "resizer";
    hf_hold kept = deliver(client, labelled, "kept", 1);
    hf_task_info running = first_in(other, HF_TASK_RUNNING);
    assert_true(running.pid == getpid() && running.token == hf_token(kept) && *running.host);
    assert_string_equal(running.label, "resizer");
    hf_hold poison = deliver(client, unrenewed(1), "poison", 1);
    hf_hold lost = deliver(client, unrenewed(2), "a", 1);
    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_handle_of(lost, handle));
    int64_t started = now_ms();

    hf_hold next = deliver(other, usual(), "a", 2);
    assert_status(hf_check(lost), HF_LOST);
    assert_error_has("lost a task of 'q'");
    assert_true(now_ms() - started < SHORT_LEASE_MS + SLACK_MS);
    assert_true(hf_token(next) > hf_token(lost));
    assert_status(hf_handle_renew(other, handle, 0), HF_LOST);
    assert_status(hf_handle_release(other, handle), HF_LOST);
    assert_status(hf_task_finish(lost), HF_LOST);
    assert_status(hf_task_finish(poison), HF_LOST);
    assert_counts(other, "0 0 2 1");
    assert_string_equal(listed(other, HF_TASK_DEAD), "poison ");
    assert_ok(hf_renew(next));
    assert_ok(hf_task_finish(next));
    assert_ok(hf_task_finish(kept));
}

TEST(an_outcome_that_the_store_refuses_changes_nothing)
{
    hf_client *client = open_client(0);
    hf_client *other = open_client(0);
    add_now(client, "a");
    hf_hold stale = deliver(client, usual(), "a", 1);
    char handle[HF_HANDLE_SIZE];
    assert_ok(hf_handle_of(stale, handle));
    assert_ok(hf_handle_check(other, handle));
    assert_ok(hf_handle_renew(other, handle, HOUR_MS));
    assert_true(first_in(other, HF_TASK_RUNNING).due_ms > LONG_LEASE_MS);
    assert_ok(hf_handle_release(other, handle));
    assert_status(hf_handle_check(other, handle), HF_LOST);

    hf_hold next = deliver(other, usual(), "a", 2);
    assert_status(hf_task_finish(stale), HF_LOST);
    assert_counts(other, "0 0 1 0");
    assert_ok(hf_task_finish(next));
}

TEST(closing_a_client_uses_up_the_attempts_that_it_had_begun)
{
    hf_client *client = open_client(0);
    add_now(client, "a");
    deliver(client, usual(), "a", 1);
    close_client(client);
    client = open_client(0);
    assert_counts(client, "1 0 0 0");
    deliver(client, usual(), "a", 2);
}

enum { WORKERS = 8, EACH = 25 };

struct crowd {
    hf_client *clients[2];
    atomic_uint joined;
    atomic_uint deliveries[WORKERS * EACH];
};

static void *add_and_work(void *arg)
{
    struct crowd *crowd = arg;
    unsigned me = crowd->joined++;
    hf_client *client = crowd->clients[me % 2];
    for (unsigned number = me * EACH; number < (me + 1) * EACH; number++) {
        hf_task *task;
        if (hf_task_add(client, QUEUE, &number, sizeof number, NULL, NULL) != HF_OK ||
            hf_task_take(client, QUEUE, PATIENCE_MS, NULL, &task) != HF_OK)
            return strdup(hf_last_error());
        unsigned taken;
        memcpy(&taken, task->data, sizeof taken);
        crowd->deliveries[taken]++;
        hf_status status = hf_task_finish(task->hold);
        hf_task_free(task);
        if (status != HF_OK)
            return strdup(hf_last_error());
    }
    return NULL;
}

TEST(workers_side_by_side_get_each_task_once)
{
    static struct crowd crowd;
    for (size_t i = 0; i < COUNT(crowd.clients); i++)
        crowd.clients[i] = open_client_with("timeout=30s", NULL);
    run_threads(WORKERS, add_and_work, &crowd);
    for (size_t i = 0; i < COUNT(crowd.deliveries); i++)
        assert_int_equal(crowd.deliveries[i], 1);
    assert_counts(crowd.clients[0], "0 0 0 0");
}

static void *cancel_soon(void *cancel)
{
    usleep((useconds_t)(now_ms() % 8) * 100);
    hf_cancel_fire(cancel);
    return NULL;
}

TEST(a_cancel_that_races_with_a_take_costs_the_task_nothing)
{
    hf_client *client = open_client(HOUR_MS);
    add_now(client, "a");
    for (int round = 0; round < 30; round++) {
        hf_task_options options = last_attempt();
        assert_ok(hf_cancel_new(&options.cancel));
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, cancel_soon, options.cancel), 0);
        hf_task *task;
        hf_status status = hf_task_take(client, QUEUE, HF_FOREVER, &options, &task);
        if (status == HF_OK)
            assert_ok(hf_task_put_back(task->hold));
        else
            assert_status(status, HF_CANCELLED);
        hf_task_free(task);
        pthread_join(thread, NULL);
        hf_cancel_free(options.cancel);
    }
    deliver(client, usual(), "a", 1);
}
