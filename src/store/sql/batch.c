/* Many claims and releases, in a few short transactions that each call one routine many times.
 *
 * The releases go first, apart from the claims, so that their commits wait for no disk or replica.
 * A transaction skips the buckets that others have locked, so batches never deadlock on those.
 * Later transactions take up what was skipped, each waiting for one bucket before it locks
 * anything. Once one has met a locked claim, the rest skip such names too. One that still fails
 * because of some of its names is split until those stand alone. */
#include <stdlib.h>

#include "store/sql/locks.h"
#include "store/sql/operations.h"
#include "store/sql/waiting.h"

/* Keeps a transaction to a few milliseconds. Its reply also fits PostgreSQL's 8 KiB of output
 * buffer, so the server commits without waiting for a client that may be frozen. */
enum { GROUP_MAX = 64 };

/* Into how many parts a transaction that failed is split. */
enum { PARTS = 8 };

/* How long steps that stay blocked may keep the others' answers from their callers. */
enum { PATIENCE_MS = 400 };

struct entry {
    struct hfi_step *step;
    int64_t bucket;
    const struct entry *earlier; /* the step of the same name that must apply first, if any */
    bool ended;
};

struct batch {
    struct hfi_sql *sql;
    const struct hfi_call *call;
    hfi_time progressed; /* when a step last ended, or 0 */
    bool met_lock;       /* a transaction has given up on a row lock */
    size_t count;
    struct entry entries[HFI_BATCH_MAX];
    struct entry *order[HFI_BATCH_MAX]; /* as they are sent */
    struct hfi_sql_value values[GROUP_MAX * HFI_SQL_CLAIM_VALUES];
};

/* The steps of one transaction, all of one kind. */
struct group {
    struct entry *entries[GROUP_MAX];
    size_t count;
};

static bool is_claim(const struct entry *entry)
{
    return entry->step->kind == HFI_STEP_CLAIM;
}

/* By bucket and name, as renewals lock rows too. Steps of one name keep the order given. */
static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first;
    const struct entry *b = second;
    int order = a->bucket != b->bucket ? (int)(a->bucket - b->bucket)
                                       : strcmp(a->step->claim->name, b->step->claim->name);
    return order ? order : (a->step > b->step) - (a->step < b->step);
}

static void end_step(struct batch *batch, struct entry *entry, hf_status status)
{
    hfi_step_end(entry->step, status);
    entry->ended = true;
    batch->progressed = hfi_now();
}

static void plan(struct batch *batch, struct hfi_step *steps)
{
    struct entry *entries = batch->entries;
    size_t releases = 0;
    for (size_t i = 0; i < batch->count; i++) {
        entries[i] = (struct entry){.step = &steps[i], .bucket = hfi_bucket(steps[i].claim->name)};
        releases += !is_claim(&entries[i]);
    }
    qsort(entries, batch->count, sizeof *entries, compare_entries);
    size_t next_release = 0;
    size_t next_claim = releases;
    for (size_t i = 0; i < batch->count; i++) {
        struct hfi_step *step = entries[i].step;
        if (i > 0 && strcmp(entries[i - 1].step->claim->name, step->claim->name) == 0)
            entries[i].earlier = &entries[i - 1];
        batch->order[is_claim(&entries[i]) ? next_claim++ : next_release++] = &entries[i];
    }
}

/* Moves steps from the start of `candidates` into a group, passing over those that have ended or
 * must follow one that is left out. Returns how many it has looked at. */
static size_t gather(struct group *group, struct entry *const *candidates, size_t count,
                     size_t most)
{
    size_t at = 0;
    for (group->count = 0; at < count && group->count < most; at++) {
        struct entry *entry = candidates[at];
        const struct entry *last = group->count ? group->entries[group->count - 1] : NULL;
        if (last && is_claim(last) != is_claim(entry))
            break;
        if (!entry->ended && (!entry->earlier || entry->earlier->ended || entry->earlier == last))
            group->entries[group->count++] = entry;
    }
    return at;
}

static struct hfi_sql_request describe(struct batch *batch, const struct group *group,
                                       struct hfi_sql_calls *calls)
{
    const struct hfi_store *store = &batch->sql->store;
    bool claims = is_claim(group->entries[0]);
    calls->routine = &hfi_sql_routines[claims ? HFI_SQL_CLAIM : HFI_SQL_RELEASE];
    calls->values = batch->values;
    calls->width = claims ? HFI_SQL_CLAIM_VALUES : HFI_SQL_RELEASE_VALUES;
    calls->count = group->count;
    calls->columns = claims ? HFI_SQL_CLAIM_COLUMNS : HFI_SQL_RELEASE_COLUMNS;
    int64_t lease_ms = HF_LEASE_MAX_MS;
    for (size_t i = 0; i < group->count; i++) {
        const struct hfi_step *step = group->entries[i]->step;
        struct hfi_sql_value *values = &batch->values[i * calls->width];
        if (claims) {
            /* A sweep locks rows of any name, so nothing that could wait may follow it. */
            bool last = i == group->count - 1;
            hfi_sql_claim_values(values, store, step->claim, &step->ask,
                                 last ? hfi_sql_rows_to_sweep(batch->sql, group->count) : 0);
            lease_ms = hfi_min(lease_ms, step->ask.lease_ms);
        } else {
            hfi_sql_release_values(values, store, step->claim);
        }
    }
    return (struct hfi_sql_request){
        .calls = calls, .columns = calls->columns, .lease_ms = claims ? lease_ms : 0};
}

static hf_status run_alone(struct batch *batch, struct hfi_step *step)
{
    struct hfi_store *store = &batch->sql->store;
    return step->kind == HFI_STEP_CLAIM
               ? hfi_sql_claim(store, step->claim, &step->ask, &step->answer, batch->call)
               : hfi_sql_release(store, step->claim, batch->call);
}

static void read_row(struct batch *batch, struct entry *entry, const struct hfi_sql_cell *row,
                     int64_t server)
{
    struct hfi_step *step = entry->step;
    const char *outcome = row[HFI_SQL_OUTCOME_COLUMN].data;
    if (outcome && strcmp(outcome, HFI_SQL_SKIPPED) == 0)
        return;
    hf_status status;
    if (hfi_sql_cell_number(&row[HFI_SQL_FORMAT_COLUMN], 0) != HFI_SQL_FORMAT) {
        /* The routine did nothing. A request of its own mends the schema, or says what is wrong. */
        status = run_alone(batch, step);
    } else if (is_claim(entry)) {
        step->answer.unsent = false;
        status = hfi_sql_read_claim(batch->sql, row, step->claim, &step->ask, &step->answer);
        hfi_sql_note_request(batch->sql, step->claim->state, server, status);
    } else {
        status = hfi_sql_outcome(row);
    }
    end_step(batch, entry, status);
}

/* Whether the transaction was rolled back, for a cause that may lie in one of its names. */
static bool may_be_one_name(enum hfi_sql_fault fault)
{
    return fault == HFI_SQL_LOCK_TIMEOUT || fault == HFI_SQL_REFUSED || fault == HFI_SQL_DENIED;
}

/* Runs one transaction, and ends the steps that it answers. */
static hf_status send_group(struct batch *batch, const struct group *group, bool first_waits,
                            enum hfi_sql_fault *fault)
{
    struct hfi_sql_calls calls = {.first_waits = first_waits, .test_claims = batch->met_lock};
    struct hfi_sql_request request = describe(batch, group, &calls);
    bool unsent = false;
    request.unsent = &unsent;
    request.fault = fault;
    int64_t server = batch->sql->address.server;
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(&batch->sql->store, &request, &result, batch->call);
    for (size_t i = 0; i < group->count; i++) {
        struct entry *entry = group->entries[i];
        if (status == HF_OK) {
            read_row(batch, entry, hfi_sql_row(&result, i), server);
        } else if (is_claim(entry) && !unsent && !may_be_one_name(*fault)) {
            entry->step->answer.unsent = false;
            hfi_sql_note_request(batch->sql, entry->step->claim->state, server, HF_UNAVAILABLE);
        }
    }
    hfi_sql_result_free(&result);
    return status;
}

/* NOLINTBEGIN(misc-no-recursion): a group is repeated once and split twice at most */
static hf_status run_groups(struct batch *batch, struct entry *const *entries, size_t count,
                            size_t most);

/* It fails only if the rest of the batch would too. A step that is blocked is left as it is. */
static hf_status run_group(struct batch *batch, const struct group *group, bool first_waits)
{
    if (group->count == 0)
        return HF_OK;
    enum hfi_sql_fault fault = HFI_SQL_NO_FAULT;
    hf_status status = hfi_call_check(batch->call);
    if (status == HF_OK)
        status = send_group(batch, group, first_waits, &fault);
    if (status == HF_OK || !may_be_one_name(fault) || hfi_call_cancelled(batch->call) ||
        hfi_now() >= batch->call->deadline)
        return status;
    /* Splitting costs a wait for each part that is blocked, so skipping is tried first. */
    bool whole = fault == HFI_SQL_LOCK_TIMEOUT && (first_waits || !batch->met_lock);
    batch->met_lock |= fault == HFI_SQL_LOCK_TIMEOUT;
    if (group->count > 1)
        return run_groups(batch, group->entries, group->count,
                          whole ? group->count : (group->count + PARTS - 1) / PARTS);
    if (fault != HFI_SQL_LOCK_TIMEOUT)
        end_step(batch, group->entries[0], status);
    return HF_OK;
}

/* Sends each step once, `most` at a time, waiting for no bucket. */
static hf_status run_groups(struct batch *batch, struct entry *const *entries, size_t count,
                            size_t most)
{
    hf_status status = HF_OK;
    for (size_t at = 0; at < count && status == HF_OK;) {
        struct group group;
        at += gather(&group, entries + at, count - at, most);
        status = run_group(batch, &group, false);
    }
    return status;
}
/* NOLINTEND(misc-no-recursion) */

/* While no step has ended, nobody is kept waiting, so it goes on until the deadline. */
static hf_status run_skipped(struct batch *batch)
{
    for (size_t at = 0;;) {
        struct group group;
        size_t next = at + gather(&group, batch->order + at, batch->count - at, GROUP_MAX);
        if (group.count == 0 && at == 0)
            return HF_OK;
        hf_status status = run_group(batch, &group, true);
        if (status != HF_OK)
            return status;
        if (group.count > 0 && batch->progressed &&
            hfi_now() >= hfi_after(batch->progressed, PATIENCE_MS))
            return hfi_fail(HF_UNAVAILABLE, "another transaction keeps the lock's rows locked");
        at = next < batch->count ? next : 0;
    }
}

hf_status hfi_sql_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                        const struct hfi_call *call)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < count; i++) {
        steps[i].answer.unsent = true;
        if (status == HF_OK && steps[i].kind == HFI_STEP_CLAIM)
            status = hfi_sql_prepare_claim(steps[i].claim, &steps[i].ask);
    }
    struct batch *batch = status == HF_OK ? malloc(sizeof *batch) : NULL;
    if (!batch)
        return hfi_no_memory();
    batch->sql = (struct hfi_sql *)store;
    batch->call = call;
    batch->progressed = 0;
    batch->met_lock = false;
    batch->count = count;
    plan(batch, steps);
    status = run_groups(batch, batch->order, count, GROUP_MAX);
    if (status == HF_OK)
        status = run_skipped(batch);
    free(batch);
    return status;
}
