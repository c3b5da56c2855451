/* A latch's record is text: a heading, and then the id of each arrival on a line.
 *
 *     latch1 COUNT ROUND
 *     ID
 *
 * ROUND is how often the latch was set again after it had opened. */
#include <holdfast/latch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "data/record.h"
#include "lock/outage.h"

#define FORMAT "latch1"

enum { HEADING_SIZE = 64, WRITE_ATTEMPTS = 3, READ_ATTEMPTS = 6 };

/* Pauses grow up to the longest. For a large latch that is longer, so that all its hosts together
 * send the store no more than a few thousand requests a second. */
enum { LONGEST_PAUSE_MS = 250, PAUSE_MS_A_WAITER = 1, PAUSE_MS_A_WRITER = 4 };

_Static_assert(HEADING_SIZE + HF_LATCH_MAX * (HF_NAME_MAX + 1) <= HF_VALUE_MAX,
               "a full latch must fit a record");

struct latch {
    hf_client *client;
    const char *name;
    char key[HF_NAME_MAX + 1];

    /* From the latest read. */
    hf_record record;
    hf_latch state;
    int64_t round;
    const char *ids;

    bool was_set;   /* at some read */
    bool set_again; /* after it had opened, between two reads */
};

static hf_status begin(struct latch *latch, hf_client *client, const char *name)
{
    *latch = (struct latch){.client = client, .name = name};
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        hfi_record_key(latch->key, "latch", name);
    return status;
}

static hf_status end(struct latch *latch, hf_latch *state, hf_status status)
{
    if (state)
        *state = latch->state;
    free(latch->record.value);
    return status;
}

static bool is_open(const struct latch *latch)
{
    return latch->state.count > 0 && latch->state.arrived == latch->state.count;
}

static bool parse(struct latch *latch)
{
    const char *text = latch->record.value;
    size_t size = latch->record.size;
    size_t length = strcspn(text, "\n");
    if (length >= HEADING_SIZE || size == 0 || strlen(text) != size || text[size - 1] != '\n')
        return false;
    char heading[HEADING_SIZE] = {0};
    char *rest = memcpy(heading, text, length);
    const char *format = strsep(&rest, " ");
    const char *count = strsep(&rest, " ");
    hf_latch state = {0};
    if (!rest || strcmp(format, FORMAT) != 0 || !hfi_parse_int(count, &state.count) ||
        !hfi_parse_int(rest, &latch->round) || latch->round == INT64_MAX)
        return false;
    latch->ids = text + length + 1;
    for (const char *line = latch->ids; *line; line = strchr(line, '\n') + 1)
        state.arrived++;
    if (state.count < 1 || state.count > HF_LATCH_MAX || state.arrived > state.count)
        return false;
    latch->state = state;
    return true;
}

/* Takes the result of reading the latch's record. */
static hf_status learn(struct latch *latch, hf_status status, hf_record record)
{
    if (status != HF_OK && status != HF_NOT_FOUND)
        return status;
    free(latch->record.value);
    latch->record = record;
    latch->state = (hf_latch){0};
    if (status == HF_NOT_FOUND)
        return hfi_fail(status, "the latch '%s' has not been set", latch->name);
    int64_t earlier_round = latch->round;
    if (!parse(latch))
        return hfi_record_is_foreign(latch->key);
    latch->set_again |= latch->was_set && latch->round > earlier_round;
    latch->was_set = true;
    return HF_OK;
}

/* Hosts that come all at once may keep a server full for longer than one timeout=. */
static hf_status read_latch(struct latch *latch)
{
    hf_client *client = latch->client;
    for (int attempt = 1;; attempt++) {
        struct hfi_call call = hfi_store_call(client->store);
        hf_record record = {0};
        hf_status status = hfi_record_get_within(client, latch->key, 0, &record, &call);
        if (status != HF_UNAVAILABLE || !client->store->reached || attempt == READ_ATTEMPTS)
            return learn(latch, status, record);
    }
}

/* HF_CONFLICT if the latch has changed since it was read. */
static hf_status write_latch(struct latch *latch, const char *text, hf_latch state)
{
    hf_status status = hf_record_put(latch->client, latch->key, text, strlen(text),
                                     latch->record.version, 0, NULL);
    if (status == HF_OK)
        latch->state = state;
    return status;
}

/* After a conflict, which means that another writer got on. */
static void make_way(const struct latch *latch, unsigned attempt)
{
    struct hfi_call call = hfi_store_call(latch->client->store);
    int64_t rivals = latch->state.count - latch->state.arrived;
    hfi_back_off(attempt, hfi_max(LONGEST_PAUSE_MS, PAUSE_MS_A_WRITER * rivals), &call);
}

static hf_status set(struct latch *latch, int64_t count, bool afresh)
{
    bool was_absent = false;
    for (unsigned attempt = 0;; make_way(latch, attempt++)) {
        hf_status status = read_latch(latch);
        if (status != HF_OK && status != HF_NOT_FOUND)
            return status;
        was_absent |= status == HF_NOT_FOUND;
        bool closed = status == HF_OK && !is_open(latch);
        if (closed && !afresh && latch->state.count != count)
            return hfi_fail(HF_CONFLICT,
                            "the latch '%s' is still waiting for %" PRId64 ", of whom %" PRId64
                            " came",
                            latch->name, latch->state.count, latch->state.arrived);
        /* Another's setting since this call began will do, even if the latch is open by now. */
        if (!afresh && latch->state.count == count && (closed || latch->set_again || was_absent))
            return HF_OK;

        char heading[HEADING_SIZE];
        snprintf(heading, sizeof heading, FORMAT " %" PRId64 " %" PRId64 "\n", count,
                 latch->round + is_open(latch));
        status = write_latch(latch, heading, (hf_latch){count, 0});
        if (status != HF_CONFLICT)
            return status;
    }
}

hf_status hf_latch_set(hf_client *client, const char *name, int64_t count, unsigned flags,
                       hf_latch *latch)
{
    struct latch own;
    hf_status status = begin(&own, client, name);
    if (status == HF_OK && (flags & ~HF_LATCH_AFRESH))
        status = hfi_fail(HF_INVALID, "hf_latch_set: unknown flags");
    if (status == HF_OK && (count < 1 || count > HF_LATCH_MAX))
        status = hfi_fail(HF_INVALID, "a latch's count must be from 1 to %d", HF_LATCH_MAX);
    if (status == HF_OK)
        status = set(&own, count, flags & HF_LATCH_AFRESH);
    return end(&own, latch, status);
}

static bool has_arrived(const struct latch *latch, const char *id)
{
    char line[HF_NAME_MAX + 3];
    snprintf(line, sizeof line, "\n%s\n", id);
    return strstr(latch->record.value, line);
}

static hf_status add_arrival(struct latch *latch, const char *id)
{
    char *text;
    if (asprintf(&text, "%s%s\n", (const char *)latch->record.value, id) < 0)
        return hfi_no_memory();
    hf_status status =
        write_latch(latch, text, (hf_latch){latch->state.count, latch->state.arrived + 1});
    free(text);
    return status;
}

static hf_status arrive(struct latch *latch, const char *id)
{
    int doubts = 0;
    for (unsigned attempt = 0;; make_way(latch, attempt++)) {
        hf_status status = read_latch(latch);
        if (status == HF_OK && latch->set_again) /* this arrival was for the round that is over */
            return HF_OK;
        /* An id that is there already may be from a write that was in doubt, and only another write
         * shows that the store's replicas have it. */
        if (status == HF_OK && has_arrived(latch, id))
            status = write_latch(latch, latch->record.value, latch->state);
        else if (status == HF_OK && !is_open(latch))
            status = add_arrival(latch, id);

        if (status == HF_CONFLICT || (status == HF_IN_DOUBT && ++doubts < WRITE_ATTEMPTS))
            continue;
        if (status != HF_OK && status != HF_IN_DOUBT && doubts > 0)
            return hfi_fail(HF_IN_DOUBT, "%s; the arrival may have been counted", hf_last_error());
        return status;
    }
}

hf_status hf_latch_arrive(hf_client *client, const char *name, const char *id, hf_latch *latch)
{
    struct latch own;
    hf_status status = begin(&own, client, name);
    char random_id[17];
    snprintf(random_id, sizeof random_id, "%016" PRIx64, hfi_random());
    if (status == HF_OK && id)
        status = hfi_check_name("id", id);
    if (status == HF_OK)
        status = arrive(&own, id ? id : random_id);
    return end(&own, latch, status);
}

static hf_status still_closed(const struct latch *latch)
{
    if (latch->state.count == 0)
        return hfi_fail(HF_BUSY, "the latch '%s' has not been set", latch->name);
    char ids[200];
    snprintf(ids, sizeof ids, "%s", latch->ids);
    char *last_end = strrchr(ids, '\n');
    size_t length = last_end ? (size_t)(last_end - ids) : 0;
    for (char *at = ids; (at = strchr(at, '\n'));)
        *at = ' ';
    bool more = strlen(latch->ids) > length + 1;
    return hfi_fail(HF_BUSY,
                    "the latch '%s' is still closed: %" PRId64 " of %" PRId64 " came%s%.*s%s",
                    latch->name, latch->state.arrived, latch->state.count, length ? ": " : "",
                    (int)length, ids, length && more ? " ..." : "");
}

/* The first pauses are short, unless the store has asked for a rest. */
static void pause_between_looks(const struct latch *latch, unsigned attempt, int64_t rest_ms,
                                const struct hfi_call *wait)
{
    int64_t longest_ms = hfi_max(LONGEST_PAUSE_MS, PAUSE_MS_A_WAITER * latch->state.count);
    hfi_back_off(rest_ms ? UINT_MAX : attempt + 3, hfi_max(longest_ms, rest_ms), wait);
}

static hf_status await_opening(struct latch *latch, int64_t wait_ms, hf_cancel *cancel)
{
    hf_client *client = latch->client;
    struct hfi_call wait = {
        .deadline = hfi_after(hfi_now(), wait_ms), .cancel = cancel, .shutdown = client->shutdown};
    hfi_time failing_since = 0;
    for (unsigned attempt = 0; !hfi_call_cancelled(&wait); attempt++) {
        struct hfi_call call = wait;
        call.deadline = hfi_store_call(client->store).deadline;
        if (wait_ms > 0)
            call.deadline = hfi_min(call.deadline, hfi_after(wait.deadline, HFI_GRACE_MS));
        hf_record record = {0};
        int64_t rest_ms;
        hf_status status = hfi_record_poll(client, latch->key, &record, &rest_ms, &call);
        status = learn(latch, status, record);
        if (status == HF_OK && (is_open(latch) || latch->set_again))
            return HF_OK;
        if (status == HF_CANCELLED)
            break;
        bool closed = status == HF_OK || status == HF_NOT_FOUND;
        if (!closed && !hfi_is_outage(client, status))
            return status;
        if (hfi_now() >= wait.deadline)
            return closed ? still_closed(latch) : status;
        hfi_outage_note(client, &failing_since, status);
        pause_between_looks(latch, attempt, rest_ms, &wait);
    }
    return hfi_fail(HF_CANCELLED, "the wait for the latch '%s' was cancelled", latch->name);
}

hf_status hf_latch_wait(hf_client *client, const char *name, int64_t wait_ms, hf_cancel *cancel,
                        hf_latch *latch)
{
    struct latch own;
    hf_status status = begin(&own, client, name);
    if (status == HF_OK)
        status = await_opening(&own, wait_ms, cancel);
    return end(&own, latch, status);
}
