/* The names of periods: START/LENGTH, as in "2031-07-09T00:00:00.000+02:00/86400000ms".
 *
 * A "wall time" here is what a zone's clocks show, in milliseconds since they showed 1970. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/fork_gate.h"
#include "base/text.h"
#include "data/history.h"

#define DAY_MS INT64_C(86400000)

enum { MOST_EARLY_MS = 30000, OFFSET_SIZE = 16 };

/* How far the local clocks are ahead of UTC at that time. */
static int64_t local_offset(int64_t unix_ms)
{
    struct tm date = {0};
    localtime_r(&(time_t){unix_ms / 1000}, &date);
    return date.tm_gmtoff * 1000;
}

static void print_offset(char text[OFFSET_SIZE], int64_t offset_ms)
{
    int minutes = abs((int)(offset_ms / 60000));
    snprintf(text, OFFSET_SIZE, "%c%02d:%02d", offset_ms < 0 ? '-' : '+', minutes / 60,
             minutes % 60);
}

/* The wall time at which the period that includes wall_ms starts. */
static int64_t start_of(int64_t wall_ms, int64_t length_ms)
{
    int64_t origin = length_ms % (7 * DAY_MS) == 0 ? -3 * DAY_MS : 0; /* 1970 began on Thursday */
    return wall_ms - ((wall_ms - origin) % length_ms + length_ms) % length_ms;
}

/* The offset in the name of the local period that starts at the wall time `start`, and includes
 * unix_ms. It stays the same through a change of the clocks, or the period would run twice. But if
 * they go back by a whole period or more, a start that they show again begins a new one. */
static int64_t offset_at_start(int64_t start, int64_t length_ms, int64_t unix_ms)
{
    int64_t before = local_offset(start - DAY_MS);
    int64_t after = local_offset(start + DAY_MS);
    if (local_offset(start - before) != before)
        return after;
    bool shown_again = unix_ms >= start - after && local_offset(start - after) == after;
    return shown_again && before - after >= length_ms ? after : before;
}

static void name_period(int64_t unix_ms, int64_t length_ms, bool local, char period[HF_PERIOD_SIZE])
{
    unix_ms += hfi_min(length_ms / 10, MOST_EARLY_MS);
    int64_t start = start_of(unix_ms + (local ? local_offset(unix_ms) : 0), length_ms);
    int64_t offset_ms = local ? offset_at_start(start, length_ms, unix_ms) : 0;
    char offset[OFFSET_SIZE] = "Z";
    if (offset_ms)
        print_offset(offset, offset_ms);
    int64_t second = start_of(start, 1000);
    struct tm date = {0};
    gmtime_r(&(time_t){second / 1000}, &date);
    size_t used = strftime(period, HF_PERIOD_SIZE, "%Y-%m-%dT%H:%M:%S", &date);
    snprintf(period + used, HF_PERIOD_SIZE - used, ".%03d%s/%" PRId64 "ms", (int)(start - second),
             offset, length_ms);
}

static hf_status check(int64_t unix_ms, int64_t length_ms)
{
    if (length_ms < 1 || length_ms > HF_PERIOD_MAX_MS)
        return hfi_fail(HF_INVALID, "a period must be from 1ms to 366d");
    if (unix_ms < 0 || unix_ms > HFI_LAST_UNIX_MS)
        return hfi_fail(HF_INVALID, "a period's time must be in the years 1970 to 9999");
    /* Naming a period looks up times as much as two days later. */
    int64_t latest = (unix_ms + 2 * DAY_MS) / 1000;
    if ((time_t)latest != latest)
        return hfi_fail(HF_UNSUPPORTED, "this build has a 32-bit time_t, which ends in 2038");
    return HF_OK;
}

hf_status hf_period_at(int64_t unix_ms, int64_t length_ms, unsigned flags,
                       char period[HF_PERIOD_SIZE])
{
    if (!period)
        return hfi_fail(HF_INVALID, "hf_period_at: the place for the period is NULL");
    *period = '\0';
    if (flags & ~HF_PERIOD_LOCAL)
        return hfi_fail(HF_INVALID, "hf_period_at: unknown flags");
    hf_status status = check(unix_ms, length_ms);
    if (status != HF_OK)
        return status;
    hfi_hold_forks(); /* the C library locks the time zone, even for UTC */
    if (flags & HF_PERIOD_LOCAL)
        tzset(); /* localtime_r() need not notice a new $TZ */
    name_period(unix_ms, length_ms, flags & HF_PERIOD_LOCAL, period);
    hfi_allow_forks();
    return HF_OK;
}

hf_status hf_period_now(hf_client *client, int64_t length_ms, char period[HF_PERIOD_SIZE])
{
    if (!period)
        return hfi_fail(HF_INVALID, "hf_period_now: the place for the period is NULL");
    *period = '\0';
    int64_t now = 0;
    hf_status status = check(now, length_ms);
    if (status == HF_OK)
        status = hf_store_time(client, &now);
    return status == HF_OK ? hf_period_at(now, length_ms, 0, period) : status;
}

/* Whether the period's latest run is known to have started at this offset. */
static bool ran_at_offset(hf_client *client, const char *name, const char *period, int64_t offset)
{
    struct hfi_call call = hfi_store_call(client->store);
    HFI_CLEANUP(hfi_history_free) struct hfi_history history;
    hfi_history_of(client, name, &history, &call);
    for (const struct hfi_run *run = history.runs; run < history.runs + history.count; run++)
        if (strcmp(run->period, period) == 0)
            return run->start_ms && local_offset(run->start_ms) == offset;
    return false;
}

hf_status hf_period_check_offset(hf_client *client, const char *name, int64_t unix_ms,
                                 int64_t length_ms)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = check(unix_ms, length_ms);
    if (status != HF_OK)
        return status;

    tzset();
    int64_t offset = local_offset(unix_ms);
    int64_t old_offset = local_offset(unix_ms - length_ms);
    int64_t last_start = unix_ms + offset - length_ms - old_offset;
    if (offset <= old_offset || last_start >= unix_ms || local_offset(last_start) != old_offset)
        return HF_OK;
    char period[HF_PERIOD_SIZE];
    char last_period[HF_PERIOD_SIZE];
    name_period(unix_ms, length_ms, false, period);
    name_period(last_start, length_ms, false, last_period);
    if (strcmp(period, last_period) != 0 || ran_at_offset(client, name, period, offset))
        return HF_OK;

    char from[OFFSET_SIZE];
    char to[OFFSET_SIZE];
    print_offset(from, old_offset);
    print_offset(to, offset);
    return hfi_fail(HF_CONFLICT,
                    "'%s' is skipped: this host's UTC offset changed from %s to %s, which put two "
                    "starts in the period %s",
                    name, from, to, period);
}
