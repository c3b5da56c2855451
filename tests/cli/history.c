/* The C API under `history`, --tz and -w, on the store in $TEST_STORE. */
#include <holdfast/once.h>
#include <holdfast/record.h>
#include <stdio.h>
#include <time.h>

#include "test.h"

#define MINUTE INT64_C(60000)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR_2027 INT64_C(1798761600000)

static hf_client *open_client(void)
{
    hf_client *client;
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    return client;
}

static int64_t offset_at(int64_t unix_ms)
{
    struct tm date;
    localtime_r(&(time_t){unix_ms / 1000}, &date);
    return date.tm_gmtoff * 1000;
}

static int64_t number_of(int64_t unix_ms, int64_t length_ms)
{
    int64_t since_monday = unix_ms + offset_at(unix_ms) + (length_ms == 7 * DAY ? 3 * DAY : 0);
    return since_monday / length_ms;
}

/* A new period begins exactly when the clocks enter one, or show the start of one that fits in the
 * stretch that they repeat. No name comes back. */
static void walk_through(int64_t change, int64_t length_ms)
{
    enum { MOST = 128 };
    char names[MOST][HF_PERIOD_SIZE];
    size_t count = 1;
    int64_t reach = length_ms < DAY ? 8 * HOUR : length_ms + 2 * DAY;
    int64_t went_back = offset_at(change - 1000) - offset_at(change);
    int64_t latest = number_of(change - reach, length_ms);
    assert_ok(hf_period_at(change - reach, length_ms, HF_PERIOD_LOCAL, names[0]));
    for (int64_t now = change - reach + 15 * MINUTE; now < change + reach; now += 15 * MINUTE) {
        assert_true(count < MOST);
        char early[HF_PERIOD_SIZE];
        assert_ok(hf_period_at(now, length_ms, HF_PERIOD_LOCAL, names[count]));
        assert_ok(hf_period_at(now - 20000, length_ms, HF_PERIOD_LOCAL, early));
        assert_string_equal(early, names[count]);
        int64_t number = number_of(now, length_ms);
        bool again = length_ms <= went_back && (now + offset_at(now)) % length_ms == 0;
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= strcmp(names[i], names[count]) != 0;
        if (is_new != (number > latest || again))
            fail_msg("%s in %s at %lld", names[count], getenv("TZ"), (long long)now);
        latest = number > latest ? number : latest;
        count += is_new;
    }
}

TEST(no_change_of_the_clocks_skips_or_doubles_a_local_period)
{
    /* Half-hour offsets, a change of half an hour, one of two, and three at or near midnight. */
    const char *zones[] = {"Europe/Berlin",    "America/St_Johns", "Australia/Lord_Howe",
                           "Antarctica/Troll", "America/Santiago", "America/Havana",
                           "Atlantic/Azores"};
    const int64_t lengths[] = {15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY, 7 * DAY};
    for (size_t i = 0; i < sizeof zones / sizeof *zones; i++) {
        setenv("TZ", zones[i], 1);
        tzset();
        int changes = 0;
        for (int64_t now = YEAR_2027; now < YEAR_2027 + 365 * DAY; now += 30 * MINUTE) {
            if (offset_at(now) == offset_at(now - 1000))
                continue;
            changes++;
            for (size_t j = 0; j < sizeof lengths / sizeof *lengths; j++)
                walk_through(now, lengths[j]);
        }
        assert_int_equal(changes, 2);
    }
}

TEST(a_local_period_is_named_by_its_start_and_in_utc_as_without_a_zone)
{
    char period[HF_PERIOD_SIZE];
    setenv("TZ", "Asia/Kathmandu", 1);
    assert_ok(hf_period_at(YEAR_2027, 7 * DAY, HF_PERIOD_LOCAL, period));
    assert_string_equal(period, "2026-12-28T00:00:00.000+05:45/604800000ms");
    assert_ok(hf_period_at(YEAR_2027 + 1700, 250, 0, period));
    assert_string_equal(period, "2027-01-01T00:00:01.500Z/250ms");
    setenv("TZ", "UTC", 1);
    assert_ok(hf_period_at(YEAR_2027, DAY, HF_PERIOD_LOCAL, period));
    assert_string_equal(period, "2027-01-01T00:00:00.000Z/86400000ms");
    assert_status(hf_period_at(-1, DAY, 0, period), HF_INVALID);
    assert_status(hf_period_at(INT64_MAX, DAY, 0, period), HF_INVALID);
    assert_status(hf_period_at(YEAR_2027, DAY, 2, period), HF_INVALID);
}

/* Appends "PERIOD:STATUS ". */
static int describe(const hf_run_info *run, void *text)
{
    sprintf(strchr(text, '\0'), "%s:%s ", run->period, hf_run_status_text(run->status));
    return 0;
}

static const char *history_of(hf_client *client, const char *name)
{
    static char text[4096];
    *text = '\0';
    assert_ok(hf_once_history(client, name, describe, text));
    return text;
}

static void run_once(hf_client *client, const char *name, const char *period, hf_run_status status)
{
    hf_run run;
    assert_ok(hf_run_begin(client, name, period, 1, HF_ONCE_RETRY_FAILED, &run));
    assert_ok(hf_run_end(&run, status, 0));
}

TEST(the_history_is_bounded_and_keeps_the_last_success)
{
    hf_client *client = open_client();
    char name[HF_NAME_MAX + 1] = {0};
    memset(name, 'n', HF_NAME_MAX);
    int64_t first;
    int64_t last;
    assert_status(hf_once_last_success(client, name, &first), HF_NOT_FOUND);
    run_once(client, name, "older", HF_RUN_SUCCEEDED);
    run_once(client, name, "old", HF_RUN_SUCCEEDED);
    assert_ok(hf_once_last_success(client, name, &first));
    for (int i = 0; i < 66; i++)
        run_once(client, name, "p", HF_RUN_FAILED);
    assert_ok(hf_once_last_success(client, name, &last));
    assert_int_equal(last, first);
    assert_string_equal(history_of(client, name) + 64 * strlen("p:failed "),
                        "old:succeeded older:unknown ");
    hf_close(client);
}

TEST(a_program_s_runs_appear_among_the_periods_that_have_no_details)
{
    hf_client *client = open_client();
    hf_hold hold;
    hf_run run;
    assert_ok(hf_once_mark(client, "n", "a"));
    run_once(client, "n", "b", HF_RUN_FAILED);
    assert_ok(hf_once_mark(client, "n", "b"));
    assert_ok(hf_lock_once_wait(client, "n", "c d", HF_FOREVER, NULL, &hold));
    assert_ok(hf_run_begin(client, "n", "c d", hf_token(hold), 0, &run));
    assert_status(hf_run_begin(client, "n", "c d", hf_token(hold), 0, &(hf_run){0}), HF_CONFLICT);
    assert_string_equal(history_of(client, "n"), "c d:running b:unknown b:failed a:unknown ");
    assert_status(hf_once_succeeded(client, "n", "c d"), HF_NOT_FOUND);
    assert_ok(hf_unlock(hold));
    assert_string_equal(history_of(client, "n"), "c d:unfinished b:unknown b:failed a:unknown ");
    assert_status(hf_lock_once_wait(client, "n", "c d", HF_FOREVER, NULL, &hold), HF_NOT_FOUND);
    assert_status(hf_check(hold), HF_NOT_OWNER);

    assert_status(hf_run_end(&run, HF_RUN_RUNNING, 0), HF_INVALID);
    assert_status(hf_run_end(&(hf_run){0}, HF_RUN_FAILED, 0), HF_INVALID);
    assert_status(hf_run_begin(client, "n", "e", 0, 0, &(hf_run){0}), HF_INVALID);
    assert_ok(hf_run_end(&run, HF_RUN_SUCCEEDED, 0));
    assert_ok(hf_once_succeeded(client, "n", "c d"));
    assert_status(hf_lock_once_wait(client, "n", "c d", HF_TRY, NULL, &hold), HF_CONFLICT);
    hf_close(client);
}

TEST(a_run_that_succeeds_after_a_shutdown_is_not_repeated)
{
    hf_client *client = open_client();
    hf_client *other = open_client();
    hf_run run;
    assert_ok(hf_run_begin(client, "n", "p", 1, HF_ONCE_RETRY_FAILED, &run));
    hf_shutdown(client);
    assert_ok(hf_run_end(&run, HF_RUN_SUCCEEDED, 0));
    assert_status(hf_ping(client), HF_CANCELLED);
    assert_status(hf_once_check(other, "n", "p"), HF_CONFLICT);
    assert_string_equal(history_of(other, "n"), "p:succeeded ");
    hf_close(other);
    hf_close(client);
}

/* A waiter may read the used periods before one is given back, and the history after that. */
TEST(a_period_that_is_being_given_back_does_not_end_a_wait)
{
    hf_client *client = open_client();
    hf_client *waiter = open_client();
    hf_hold hold;
    hf_run run;
    hf_record used;
    assert_ok(hf_lock(client, "n", HF_TRY, NULL, &hold));
    assert_ok(hf_run_begin(client, "n", "p", hf_token(hold), 0, &run));
    assert_ok(hf_record_get(client, "holdfast/once/n", 0, &used));
    assert_ok(hf_run_end(&run, HF_RUN_NOT_STARTED, 127));
    assert_ok(
        hf_record_put(client, "holdfast/once/n", used.value, used.size, HF_VERSION_ANY, 0, NULL));
    assert_status(hf_lock_once_wait(waiter, "n", "p", HF_TRY, NULL, &(hf_hold){0}), HF_BUSY);
    free(used.value);
    hf_close(waiter);
    hf_close(client);
}

TEST(a_damaged_history_is_refused_and_left_alone)
{
    const char *values[] = {"",
                            "history2 n\n",
                            "history1 n",
                            "history1 n\nid start failed 1 1 1 1 1 host\n",
                            "history1 n\nid start failed 1 1 1 1 1 host p",
                            "history1 n\nid start failed 1 -1 1 1 1 host p\n",
                            "history1 n\nid start failed 1 1 1 x 1 host p\n"};
    hf_client *client = open_client();
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        int64_t version;
        hf_run run;
        assert_ok(hf_record_put(client, "holdfast/history/n", values[i], strlen(values[i]),
                                HF_VERSION_ABSENT, 0, &version));
        assert_status(hf_once_history(client, "n", describe, NULL), HF_UNSUPPORTED);
        assert_ok(hf_run_begin(client, "n", "p", 1, 0, &run));
        assert_status(hf_run_end(&run, HF_RUN_NOT_STARTED, 0), HF_UNSUPPORTED);
        assert_ok(hf_record_delete(client, "holdfast/history/n", version, 0));
    }
    hf_close(client);
}
