/* hf_info()'s gauges and histograms, and on_activity. */
#include <stddef.h>

#include "fixture.h"

enum { PAUSE_MS = 70 }; /* above 2 to the power 16 microseconds */

/* How many durations are in this bucket or a later one. */
static uint64_t count_from(const hf_histogram *histogram, size_t bucket)
{
    uint64_t count = 0;
    for (; bucket < HF_HISTOGRAM_BUCKETS; bucket++)
        count += histogram->buckets[bucket];
    return count;
}

static void assert_histogram(const hf_histogram *histogram, uint64_t count)
{
    assert_int_equal(histogram->count, count);
    assert_int_equal(count_from(histogram, 0), count);
    uint64_t least = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < HF_HISTOGRAM_BUCKETS; i++) {
        least += histogram->buckets[i] * ((UINT64_C(1) << i) / 2);
        most += histogram->buckets[i] * ((UINT64_C(1) << i) - 1);
    }
    assert_in_range(histogram->sum_us, least, most);
}

TEST(info_counts_the_holds_and_waiters_now_and_times_them)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    assert_ok(probe(client, "n", exclusive())); /* a re-entry, which counts nowhere */
    struct waiter waiter;
    start_waiter(&waiter, client, "n", exclusive());
    wait_until(info_of(client).waiters == 1);
    assert_int_equal(info_of(client).holds, 1);
    assert_int_equal(info_of(client).hold_time.count, 0);
    hf_lock_options stranger = exclusive();
    stranger.owner = HF_OWNER_UNIQUE;
    assert_status(probe(client, "n", stranger), HF_BUSY);

    sleep_ms(PAUSE_MS);
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&waiter));
    assert_ok(hf_unlock(waiter.hold));
    hf_client_info info = info_of(client);
    assert_true(info.holds == 0 && info.waiters == 0 && info.failed_renewals == 0);
    assert_histogram(&info.wait_time, 3);
    assert_histogram(&info.hold_time, 2);
    assert_true(count_from(&info.wait_time, 17) >= 1 && count_from(&info.hold_time, 17) >= 1);
    assert_in_range(info.request_time.count, 2, info.round_trips);
    assert_histogram(&info.request_time, info.request_time.count);
    assert_true(info.request_time.sum_us > 0);
}

TEST(info_writes_no_further_than_the_size_that_it_is_given)
{
    hf_client_info info = HF_CLIENT_INFO_INIT;
    info.size = offsetof(hf_client_info, holds);
    info.holds = info.request_time.count = 77;
    assert_ok(hf_info(open_client(LONG_LEASE_MS), &info));
    assert_int_equal(info.lease_ms, LONG_LEASE_MS);
    assert_true(info.holds == 77 && info.request_time.count == 77);
}

static struct report {
    hf_activity activity;
    char name[16];
    pthread_t thread;
} reports[16];
static atomic_size_t report_count;

static void record_activity(const hf_activity *activity, void *arg)
{
    struct report *report = (struct report *)arg + report_count % COUNT(reports);
    report->activity = *activity;
    report->thread = pthread_self();
    snprintf(report->name, sizeof report->name, "%s", activity->name);
    report_count++;
}

static hf_client *open_reporting_client(void)
{
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.on_activity = record_activity;
    options.on_activity_arg = reports;
    return open_client_with("", &options);
}

/* Checks the next report, and gives it. */
static hf_activity reported(hf_activity_kind kind, const char *name, hf_hold hold)
{
    static size_t next;
    wait_until(report_count > next);
    const struct report *report = &reports[next++];
    assert_int_equal(report->activity.kind, kind);
    assert_string_equal(report->name, name);
    assert_int_equal(report->activity.token, hf_token(hold));
    return report->activity;
}

TEST(each_grant_and_release_is_reported_in_order_with_its_duration)
{
    hf_client *client = open_reporting_client();
    int64_t start = now_ms();
    hf_hold first = take(client, "n", exclusive());
    assert_ok(probe(client, "n", exclusive()));
    struct waiter second;
    start_waiter(&second, client, "n", exclusive());
    wait_until(info_of(client).waiters == 1);
    sleep_ms(PAUSE_MS);
    assert_ok(hf_unlock(first));
    assert_ok(join_waiter(&second));
    wait_until(report_count == 3);
    for (size_t i = 0; i < 3; i++)
        assert_false(pthread_equal(reports[i].thread, pthread_self()));
    close_client(client);
    assert_int_equal(report_count, 4);

    int64_t least = PAUSE_MS * INT64_C(1000);
    int64_t most = (now_ms() - start + 1) * 1000;
    assert_in_range(reported(HF_ACTIVITY_GRANT, "n", first).duration_us, 1, most - least);
    assert_in_range(reported(HF_ACTIVITY_RELEASE, "n", first).duration_us, least, most);
    assert_in_range(reported(HF_ACTIVITY_GRANT, "n", second.hold).duration_us, least, most);
    assert_in_range(reported(HF_ACTIVITY_RELEASE, "n", second.hold).duration_us, 0, most - least);
}

static void assert_lost_by(hf_client *client, const char *name, hf_hold hold, hf_loss_cause cause)
{
    reported(HF_ACTIVITY_GRANT, name, hold);
    assert_int_equal(reported(HF_ACTIVITY_LOSS, name, hold).cause, cause);
    assert_int_equal(info_of(client).losses_by_cause[cause], 1);
    assert_int_equal(info_of(client).holds, 1);
    assert_status(hf_unlock(hold), HF_LOST);
    reported(HF_ACTIVITY_RELEASE, name, hold);
}

/* The tests of a silent store and of a thread that exits check the other two causes. */
TEST(a_loss_is_counted_and_reported_with_its_cause)
{
    hf_client *client = open_reporting_client();
    hf_hold hold = take(client, "gone", exclusive());
    lose(open_client(LONG_LEASE_MS), "gone", hold);
    assert_lost_by(client, "gone", hold, HF_LOSS_GONE);

    hf_lock_options capped = exclusive();
    capped.max_hold_ms = HF_LEASE_MIN_MS;
    assert_lost_by(client, "capped", take(client, "capped", capped), HF_LOSS_MAX_HOLD);

    if (!has_sessions()) {
        hold = take(client, "broken", exclusive());
        assert_ok(hf_break(client, "broken", hf_token(hold), 0));
        assert_status(hf_renew(hold), HF_LOST);
        assert_lost_by(client, "broken", hold, HF_LOSS_BROKEN);
    }
    assert_int_equal(info_of(client).losses, has_sessions() ? 2 : 3);
}
