/* What a new label or a downgrade means within the holder's own client. */
#include <holdfast/handle.h>
#include <holdfast/task.h>
#include <string.h>

#include "fixture.h"

struct holder {
    int64_t token;
    char label[HF_NAME_MAX + 1];
};

static int copy_first(const hf_lock_info *lock, void *arg)
{
    struct holder *holder = arg;
    holder->token = lock->claims->token;
    snprintf(holder->label, sizeof holder->label, "%s", lock->claims->label);
    return 0;
}

static struct holder holder_of(hf_client *client, const char *name)
{
    struct holder holder;
    assert_ok(hf_inspect(client, name, copy_first, &holder));
    return holder;
}

static hf_lock_options unique(hf_lock_options options)
{
    options.owner = HF_OWNER_UNIQUE;
    return options;
}

static void *downgrade_as_a_stranger(void *hold)
{
    return hf_downgrade(*(hf_hold *)hold, 0) == HF_NOT_OWNER ? NULL : strdup("it was not refused");
}

TEST(only_the_owner_downgrades_and_only_at_the_outermost_level)
{
    use_blocking_api();
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    run_threads(1, downgrade_as_a_stranger, &hold);
    take(client, "n", exclusive());
    assert_status(hf_downgrade(hold, 0), HF_INVALID);
    assert_error_has("re-entered");
    assert_ok(hf_unlock(hold));
    assert_status(probe(client, "n", unique(shared(0))), HF_BUSY);

    assert_ok(hf_downgrade(hold, 0));
    assert_ok(probe(client, "n", unique(shared(0))));
    assert_ok(probe(client, "n", shared(0)));
    assert_status(probe(client, "n", exclusive()), HF_INVALID);
    assert_ok(hf_unlock(hold));
    assert_status(hf_downgrade(hold, 0), HF_NOT_OWNER);
    assert_status(hf_set_label(hold, "late"), HF_NOT_OWNER);

    hold = take(client, "n", shared(2));
    assert_ok(hf_downgrade(hold, 2));
    assert_status(hf_downgrade(hold, 0), HF_INVALID);
}

TEST(a_bad_label_and_the_hold_of_a_task_are_refused)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    struct holder before = holder_of(client, "n");
    char too_long[HF_NAME_MAX + 2] = "";
    memset(too_long, 'x', HF_NAME_MAX + 1);
    assert_ok(hf_set_label(hold, "good"));
    assert_status(hf_set_label(hold, too_long), HF_INVALID);
    assert_status(hf_set_label(hold, "two\nlines"), HF_INVALID);
    assert_string_equal(holder_of(client, "n").label, "good");
    assert_ok(hf_set_label(hold, NULL));
    assert_string_equal(holder_of(client, "n").label, before.label);

    hf_task *task;
    assert_ok(hf_task_add(client, "q", "v", 1, NULL, NULL));
    assert_ok(hf_task_take(client, "q", PATIENCE_MS, NULL, &task));
    assert_status(hf_set_label(task->hold, "x"), HF_UNSUPPORTED);
    assert_status(hf_downgrade(task->hold, 0), HF_UNSUPPORTED);
    assert_ok(hf_task_finish(task->hold));
    hf_task_free(task);
}

enum { COHORT = 6, ROUNDS_MAX = 50 };

static atomic_int turns;
static atomic_bool passed_along;
static hf_client *observer;

/* The second thread to hold the lock downgrades it, and those after it must be alone again. */
static void *take_a_turn(void *client)
{
    hf_hold hold = take(client, "n", exclusive());
    int turn = turns++;
    if (turn == 1) {
        passed_along = holder_of(observer, "n").token < hf_token(hold);
        assert_ok(hf_downgrade(hold, 0));
        assert_int_equal(holder_of(client, "n").token, hf_token(hold));
        wait_until(count_claims(observer, "n") == 2); /* the next writer has queued */
        assert_status(probe(observer, "n", shared(0)), HF_BUSY);
    } else if (turn > 1) {
        assert_status(probe(observer, "n", shared(0)), HF_BUSY);
    }
    assert_ok(hf_unlock(hold));
    return NULL;
}

TEST(a_downgrade_ends_the_cohort_and_its_writers_queue_on_the_store)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    observer = open_client(LONG_LEASE_MS);
    /* A cohort passes the lock along for only a few milliseconds, which a busy machine may miss. */
    for (int round = 0; !passed_along; round++) {
        assert_true(round < ROUNDS_MAX);
        turns = 0;
        hf_hold first = take(client, "n", exclusive());
        pthread_t threads[COHORT];
        for (size_t i = 0; i < COHORT; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, take_a_turn, client), 0);
        wait_until(count_claims(client, "n") == 1 + COHORT);
        assert_ok(hf_unlock(first));
        for (size_t i = 0; i < COHORT; i++)
            pthread_join(threads[i], NULL);
    }
}

TEST(a_downgrade_lets_in_the_clients_own_readers)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    struct waiter reader;
    start_waiter(&reader, client, "n", shared(0));
    wait_until(count_claims(client, "n") == 2);
    assert_ok(hf_downgrade(hold, 0));
    assert_ok(join_waiter(&reader));
    assert_ok(hf_check(hold));
}

TEST(a_handle_from_before_a_downgrade_still_reaches_the_hold)
{
    hf_client *other = open_client(LONG_LEASE_MS);
    hf_hold hold = take(open_client(LONG_LEASE_MS), "/n", exclusive());
    char before[HF_HANDLE_SIZE];
    char after[HF_HANDLE_SIZE];
    assert_ok(hf_handle_of(hold, before));
    assert_ok(hf_downgrade(hold, 0));
    assert_ok(hf_handle_of(hold, after));
    assert_non_null(strstr(after, ".s.0."));
    assert_ok(hf_handle_check(other, before));
    assert_ok(hf_handle_set_label(other, before, "new"));
    assert_string_equal(holder_of(other, "/n").label, "new");
    assert_ok(hf_handle_release(other, before));
    assert_status(hf_handle_set_label(other, after, "late"), HF_LOST);
    assert_int_equal(count_claims(other, "/n"), 0);
}
