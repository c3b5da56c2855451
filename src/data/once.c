/* The record of a name's used periods is text, newest first:
 *
 *     once1
 *     WRITER PERIOD
 *
 * WRITER is 16 random hex digits, by which a writer whose reply was lost knows its own line. */
#include <holdfast/once.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/process.h"
#include "base/text.h"
#include "lock/client.h"

#define HEADER "once1\n"
#define DAY_MS INT64_C(86400000)

enum { WRITER_LENGTH = 16, PERIODS_KEPT = 64, MOST_EARLY_MS = 30000, MARK_ATTEMPTS = 3 };

struct once {
    const char *name;
    const char *period;
    char key[HF_NAME_MAX + 1];
    char writer[WRITER_LENGTH + 1];
};

hf_status hf_period_now(hf_client *client, int64_t length_ms, char period[HF_PERIOD_SIZE])
{
    if (!period)
        return hfi_fail(HF_INVALID, "hf_period_now: the place for the period is NULL");
    *period = '\0';
    if (length_ms < 1 || length_ms > 366 * DAY_MS)
        return hfi_fail(HF_INVALID, "a period must be from 1ms to 366d");
    int64_t now;
    hf_status status = hf_store_time(client, &now);
    if (status != HF_OK)
        return status;

    now += hfi_min(length_ms / 10, MOST_EARLY_MS);
    int64_t origin = length_ms % (7 * DAY_MS) == 0 ? -3 * DAY_MS : 0; /* 1970 began on Thursday */
    int64_t start = now - (now - origin) % length_ms;
    struct tm date = {0};
    gmtime_r(&(time_t){start / 1000}, &date);
    size_t used = strftime(period, HF_PERIOD_SIZE, "%Y-%m-%dT%H:%M:%S", &date);
    snprintf(period + used, HF_PERIOD_SIZE - used, ".%03dZ/%" PRId64 "ms", (int)(start % 1000),
             length_ms);
    return HF_OK;
}

/* A name that is too long for the key is replaced by its FNV-1a hash. */
static void make_key(struct once *once)
{
    if (snprintf(once->key, sizeof once->key, "holdfast/once/%s", once->name) <= HF_NAME_MAX)
        return;
    uint64_t hash = hfi_hash(0, once->name, strlen(once->name));
    snprintf(once->key, sizeof once->key, "holdfast/once#%016" PRIx64, hash);
}

static hf_status begin(struct once *once, hf_client *client, const char *name, const char *period)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = hfi_check_name("period", period);
    if (status != HF_OK)
        return status;
    if (client->origin.is_default)
        return hfi_fail(HF_INVALID, "running once needs a store that the hosts share, and none is "
                                    "configured; set HOLDFAST_STORE or /etc/holdfast/store");
    *once = (struct once){.name = name, .period = period};
    make_key(once);
    snprintf(once->writer, sizeof once->writer, "%016" PRIx64, hfi_random());
    return HF_OK;
}

struct history {
    hf_record record;
    const char *writer; /* of the period's line; NULL if it is unused */
    const char *kept;   /* the lines that stay when another is added */
    size_t kept_size;
};

static bool parse(struct history *history, const char *period)
{
    const char *text = history->record.value;
    if (strlen(text) != history->record.size || strncmp(text, HEADER, strlen(HEADER)) != 0)
        return false;
    const char *line = history->kept = text + strlen(HEADER);
    for (size_t count = 1; *line; count++) {
        size_t length = strcspn(line, "\n");
        if (!line[length] || length <= WRITER_LENGTH)
            return false;
        if (length == WRITER_LENGTH + 1 + strlen(period) &&
            memcmp(line + WRITER_LENGTH + 1, period, strlen(period)) == 0)
            history->writer = line;
        line += length + 1;
        if (count < PERIODS_KEPT)
            history->kept_size = (size_t)(line - history->kept);
    }
    return true;
}

/* The caller frees history->record.value, whatever the result. */
static hf_status read_history(hf_client *client, const struct once *once, struct history *history)
{
    *history = (struct history){.kept = ""};
    hf_status status = hf_record_get(client, once->key, 0, &history->record);
    if (status == HF_OK && !parse(history, once->period))
        return hfi_fail(HF_UNSUPPORTED,
                        "the record '%s' was written by a later holdfast, or by something else",
                        once->key);
    return status == HF_NOT_FOUND ? HF_OK : status;
}

static hf_status already_used(const struct once *once)
{
    return hfi_fail(HF_CONFLICT, "'%s' has already run for %s", once->name, once->period);
}

static hf_status check(hf_client *client, const struct once *once)
{
    struct history history;
    hf_status status = read_history(client, once, &history);
    bool used = history.writer;
    free(history.record.value);
    return status == HF_OK && used ? already_used(once) : status;
}

static hf_status add_line(hf_client *client, const struct once *once, const struct history *history)
{
    char *text;
    int size = asprintf(&text, HEADER "%s %s\n%.*s", once->writer, once->period,
                        (int)history->kept_size, history->kept);
    if (size < 0)
        return hfi_no_memory();
    hf_status status =
        hf_record_put(client, once->key, text, (size_t)size, history->record.version, 0, NULL);
    free(text);
    return status;
}

static hf_status mark(hf_client *client, const struct once *once)
{
    for (int doubts = 0;;) {
        struct history history;
        hf_status status = read_history(client, once, &history);
        bool used = status == HF_OK && history.writer;
        bool by_another = used && memcmp(history.writer, once->writer, WRITER_LENGTH) != 0;
        if (status == HF_OK && !used)
            status = add_line(client, once, &history);
        else if (used && !by_another) /* only a write shows that a replica has the line too */
            status = hf_record_put(client, once->key, history.record.value, history.record.size,
                                   history.record.version, 0, NULL);
        free(history.record.value);

        if (by_another)
            return already_used(once);
        if (status == HF_CONFLICT || (status == HF_IN_DOUBT && ++doubts < MARK_ATTEMPTS))
            continue;
        if (status != HF_OK && doubts > 0)
            return hfi_fail(HF_IN_DOUBT, "%s; %s may now count as used", hf_last_error(),
                            once->period);
        return status;
    }
}

hf_status hf_once_check(hf_client *client, const char *name, const char *period)
{
    struct once once;
    hf_status status = begin(&once, client, name, period);
    return status == HF_OK ? check(client, &once) : status;
}

hf_status hf_once_mark(hf_client *client, const char *name, const char *period)
{
    struct once once;
    hf_status status = begin(&once, client, name, period);
    return status == HF_OK ? mark(client, &once) : status;
}

hf_status hf_lock_once(hf_client *client, const char *name, const char *period, unsigned flags,
                       const hf_lock_options *options, hf_hold *hold)
{
    if (!hold)
        return hfi_fail(HF_INVALID, "hf_lock_once: the place for the hold is NULL");
    *hold = (hf_hold){0};
    if ((flags & ~HF_ONCE_RETRY_FAILED) || (options && options->mode != HF_EXCLUSIVE))
        return hfi_fail(HF_INVALID, "hf_lock_once: unknown flags, or a mode that is not exclusive");
    struct once once;
    hf_status status = begin(&once, client, name, period);
    /* A latecomer that took the lock just to look would turn away the next period's first host. */
    if (status == HF_OK)
        status = check(client, &once);
    if (status == HF_OK)
        status = hf_lock(client, name, HF_TRY, options, hold);
    if (status != HF_OK)
        return status;

    status = flags & HF_ONCE_RETRY_FAILED ? check(client, &once) : mark(client, &once);
    if (status == HF_OK)
        return HF_OK;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    hf_unlock(*hold);
    *hold = (hf_hold){0};
    return hfi_fail(status, "%s", message);
}
