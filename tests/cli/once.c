/* The C API under --once-per, on the store in $TEST_STORE. */
#include <holdfast/admin.h>
#include <holdfast/once.h>
#include <holdfast/record.h>
#include <pthread.h>
#include <stdio.h>

#include "test.h"

static hf_client *open_client(void)
{
    hf_client *client;
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    return client;
}

static void assert_free(hf_client *client, const char *name)
{
    hf_hold hold;
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.owner = HF_OWNER_UNIQUE;
    assert_ok(hf_lock(client, name, HF_TRY, &options, &hold));
    assert_ok(hf_unlock(hold));
}

TEST(locking_once_uses_up_the_period_and_a_refusal_holds_nothing)
{
    hf_client *client = open_client();
    hf_client *other = open_client();
    char period[HF_PERIOD_SIZE];
    hf_hold hold;
    hf_hold refused;
    assert_ok(hf_period_now(client, 3600000, period));
    assert_ok(hf_lock_once(client, "n", period, 0, NULL, &hold));
    assert_status(hf_lock_once(other, "n", period, 0, NULL, &refused), HF_CONFLICT);
    assert_status(hf_lock_once(other, "n", "next", 0, NULL, &refused), HF_BUSY);
    assert_ok(hf_unlock(hold));
    assert_status(hf_lock_once(other, "n", period, 0, NULL, &refused), HF_CONFLICT);
    assert_error_has(period);
    assert_free(client, "n");
    assert_ok(hf_once_check(client, "n", "next"));
    hf_close(client);
    hf_close(other);
}

static void *mark(void *client)
{
    return hf_once_mark(client, "n", "p") == HF_OK ? client : NULL;
}

TEST(one_of_many_callers_marks_a_period)
{
    hf_client *client = open_client();
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, mark, client), 0);
    int winners = 0;
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *won;
        pthread_join(threads[i], &won);
        winners += won != NULL;
    }
    assert_int_equal(winners, 1);
    hf_close(client);
}

TEST(the_last_64_periods_are_remembered)
{
    hf_client *client = open_client();
    for (int i = 0; i <= 64; i++) {
        char period[16];
        snprintf(period, sizeof period, "%d", i);
        assert_ok(hf_once_mark(client, "n", period));
    }
    assert_ok(hf_once_check(client, "n", "0"));
    assert_status(hf_once_check(client, "n", "1"), HF_CONFLICT);
    hf_close(client);
}

TEST(the_longest_names_have_periods_of_their_own)
{
    hf_client *client = open_client();
    char name[HF_NAME_MAX + 1] = "";
    memset(name, 'a', HF_NAME_MAX);
    assert_ok(hf_once_mark(client, name, name));
    assert_status(hf_once_check(client, name, name), HF_CONFLICT);
    assert_ok(hf_once_mark(client, name, "p"));
    name[HF_NAME_MAX - 1] = 'b';
    assert_ok(hf_once_check(client, name, "p"));
    hf_close(client);
}

TEST(a_record_in_another_format_is_refused_and_kept)
{
    hf_client *client = open_client();
    const char *values[] = {"", "once2\n", "once1\nshort\n", "once1\n0123456789abcdef unended"};
    for (size_t i = 0; i < COUNT(values); i++) {
        int64_t version;
        assert_ok(hf_record_put(client, "holdfast/once/n", values[i], strlen(values[i]),
                                HF_VERSION_ANY, 0, &version));
        assert_status(hf_once_mark(client, "n", "p"), HF_UNSUPPORTED);
        assert_ok(hf_record_delete(client, "holdfast/once/n", version, 0));
    }
    hf_close(client);
}

TEST(bad_input_is_refused)
{
    hf_client *client = open_client();
    char period[HF_PERIOD_SIZE];
    hf_hold hold;
    hf_lock_options shared = HF_LOCK_OPTIONS_INIT;
    shared.mode = HF_SHARED;
    assert_status(hf_period_now(client, 0, period), HF_INVALID);
    assert_status(hf_period_now(client, HF_FOREVER, period), HF_INVALID);
    assert_status(hf_period_now(client, 1000, NULL), HF_INVALID);
    assert_status(hf_lock_once(client, "n", "p", 0, &shared, &hold), HF_INVALID);
    assert_status(hf_lock_once(client, "n", "p", 2, NULL, &hold), HF_INVALID);
    assert_status(hf_lock_once(client, "n", "p", 0, NULL, NULL), HF_INVALID);
    assert_status(hf_once_mark(client, "n", "two\nlines"), HF_INVALID);
    assert_status(hf_once_check(client, "n", NULL), HF_INVALID);
    assert_status(hf_once_check(NULL, "n", "p"), HF_INVALID);
    assert_ok(hf_once_check(client, "n", "p"));
    hf_close(client);
}
