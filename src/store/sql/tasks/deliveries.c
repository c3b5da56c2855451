/* Taking tasks, waiting for them, and ending deliveries. */
#include <stdlib.h>

#include "base/process.h"
#include "store/sql/tasks/tasks.h"
#include "store/sql/waiting.h"

/* A claim that polls pauses for this part of the time that it has waited, within these limits. */
enum { PAUSE_DIVISOR = 8, SHORTEST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 250 };

enum { LOOK_AT_LOAD_MS = 5000 };

static const char value_source[] =
#include "task_value.sql.inc"
    ;

enum take_column {
    TOKEN = HFI_SQL_OUTCOME_COLUMN + 1,
    NUMBER,
    ATTEMPT,
    SIZE,
    TASK,
    VALUE,
    CAUGHT_UP,
    NEXT_DUE,
    COLUMNS
};

/* The state of a claim that may wait. */
struct sleeper {
    struct hfi_sql_waiter waiter;
    hfi_time polling_since; /* 0 while it can count on a wake-up */
    bool was_idle;          /* it may have a row that says so */
};

static bool has_outcome(const struct hfi_sql_cell *row, const char *word)
{
    const char *outcome = row[HFI_SQL_OUTCOME_COLUMN].data;
    return outcome && strcmp(outcome, word) == 0;
}

static hf_status deliver_with(struct hfi_claim *claim, const struct hfi_sql_cell *row,
                              const struct hfi_sql_cell *value)
{
    return hfi_task_deliver(claim, hfi_sql_cell_number(&row[NUMBER], 0),
                            hfi_sql_cell_number(&row[ATTEMPT], 0), row[TASK].data, row[TASK].size,
                            value->data, value->size);
}

/* A long value is read after the commit, when no row is locked. */
static hf_status deliver(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_sql_cell *row, int64_t token, const struct hfi_call *call)
{
    if (row[VALUE].data || hfi_sql_cell_number(&row[SIZE], 0) == 0)
        return deliver_with(claim, row, &row[VALUE]);
    const struct hfi_sql_value values[] = {hfi_sql_string(HFI_SQL_TEXT, claim->id),
                                           hfi_sql_number(token)};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_read_tasks(store, value_source, values, 2, &result, call);
    if (status != HF_OK)
        return status;
    const struct hfi_sql_cell *value = &hfi_sql_row(&result, 0)[1];
    status = value->data ? deliver_with(claim, row, value)
                         : hfi_fail(HF_UNAVAILABLE, "the lease ran out before the task was read");
    hfi_sql_result_free(&result);
    return status;
}

/* When a claim that found no task should ask again, or 0 for whenever the core does. Nothing wakes
 * a claim that drains when the last task is finished, so it polls. */
static int64_t retry_ms(struct hfi_sql *sql, const struct hfi_claim *claim,
                        const struct hfi_sql_cell *row, bool idle)
{
    struct sleeper *sleeper = claim->state;
    int64_t ms = hfi_sql_poll_ms(sql, &sleeper->waiter, 1);
    if (idle && has_outcome(row, "busy") && !claim->delivery->drain) {
        sleeper->polling_since = 0;
    } else {
        hfi_time now = hfi_now();
        if (!sleeper->polling_since)
            sleeper->polling_since = now;
        int64_t pause_ms = (now - sleeper->polling_since) / HFI_MS / PAUSE_DIVISOR;
        pause_ms = hfi_jitter(hfi_min(hfi_max(pause_ms, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS));
        ms = idle && ms <= LONGEST_PAUSE_MS ? pause_ms : hfi_max(ms, pause_ms);
    }
    int64_t due_us = hfi_sql_cell_number(&row[NEXT_DUE], 0);
    return due_us > 0 && (ms == 0 || due_us / 1000 < ms) ? due_us / 1000 + 1 : ms;
}

static hf_status send_take(struct hfi_sql *sql, const struct hfi_claim *claim,
                           const struct hfi_ask *ask, bool idle, struct hfi_sql_task_place place,
                           struct hfi_answer *answer, struct hfi_sql_result *result,
                           const struct hfi_call *call)
{
    struct sleeper *sleeper = claim->state;
    const struct hfi_sql_value values[] = {
        HFI_SQL_QUEUE(&sql->store, claim->name),
        hfi_sql_string(HFI_SQL_TEXT, claim->id),
        hfi_sql_number(ask->lease_ms * 1000),
        hfi_sql_number(claim->delivery->attempts),
        hfi_sql_number(claim->delivery->drain),
        hfi_sql_number(idle ? ask->wait_lease_ms * 1000 : 0),
        hfi_sql_number(sleeper && sleeper->was_idle),
        hfi_sql_number(place.floor),
        hfi_sql_number(place.since),
        hfi_sql_number(hfi_sql_task_clients_to_sweep(&sql->store)),
        {.type = HFI_SQL_BYTES, .data = claim->host, .size = claim->host_size},
        hfi_sql_string(HFI_SQL_BYTES, claim->label),
        hfi_sql_number(claim->pid),
    };
    struct hfi_sql_request request = {HFI_SQL_TASK_ROUTINE(&sql->store, HFI_SQL_TASK_TAKE),
                                      HFI_SQL_VALUES(values), .columns = COLUMNS,
                                      .lease_ms = ask->lease_ms, .unsent = &answer->unsent};
    hf_status status = hfi_sql_run(&sql->store, &request, result, call);
    if (sleeper && idle)
        sleeper->was_idle = true;
    return status;
}

/* Asks until the answer is for the whole queue. */
static hf_status search(struct hfi_sql *sql, const struct hfi_claim *claim,
                        const struct hfi_ask *ask, bool idle, struct hfi_answer *answer,
                        struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_task_place place = {0};
    if (sql->dialect->keeps_dead_entries)
        place = hfi_sql_cursor_place(&sql->tasks.cursors, claim->name);
    for (bool first = true;; first = false, place = (struct hfi_sql_task_place){0}) {
        hf_status status = send_take(sql, claim, ask, idle, place, answer, result, call);
        answer->unsent &= first;
        if (status != HF_OK)
            return status;
        const struct hfi_sql_cell *row = hfi_sql_row(result, 0);
        struct hfi_sql_task_place reached = {hfi_sql_cell_number(&row[NUMBER], 0),
                                             hfi_sql_cell_number(&row[CAUGHT_UP], 0)};
        if (sql->dialect->keeps_dead_entries)
            hfi_sql_cursor_move(&sql->tasks.cursors, claim->name, place, reached);
        bool partial = has_outcome(row, "unsure") && (place.floor > 0 || place.since > 0);
        if (!partial && !has_outcome(row, "behind"))
            return HF_OK;
        hfi_sql_result_free(result);
        if ((status = hfi_call_check(call)) != HF_OK)
            return status;
    }
}

hf_status hfi_sql_task_take(struct hfi_store *store, struct hfi_claim *claim,
                            const struct hfi_ask *ask, struct hfi_answer *answer,
                            const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    if (ask->queue && !claim->state && !(claim->state = calloc(1, sizeof(struct sleeper))))
        return hfi_no_memory();
    /* A claim that cannot hear a wake-up must not use one up. */
    bool idle = ask->queue && sql->listener.listening && !sql->dialect->watch;
    struct hfi_sql_result result;
    hf_status status = search(sql, claim, ask, idle, answer, &result, call);
    if (status != HF_OK)
        return status;
    const struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
    status = has_outcome(row, "unsure") ? HF_BUSY : hfi_sql_outcome(row);
    if (status == HF_OK) {
        int64_t token = hfi_sql_cell_number(&row[TOKEN], 0);
        status = token > 0 ? deliver(store, claim, row, token, call) : hfi_sql_malformed();
        answer->token = status == HF_OK ? token : 0;
        answer->lease_ms = status == HF_OK ? ask->lease_ms : 0;
    } else if (status == HF_BUSY && ask->queue) {
        /* On a full server the listener leaves room. A failure to ask is none of the claim's. */
        if (!sql->dialect->watch)
            hfi_sql_ask_for_load(hfi_sql_task_pool(store), LOOK_AT_LOAD_MS, call);
        answer->retry_ms = retry_ms(sql, claim, row, idle);
    }
    hfi_sql_result_free(&result);
    return status;
}

hf_status hfi_sql_task_release(struct hfi_store *store, const struct hfi_claim *claim,
                               const struct hfi_call *call)
{
    const struct hfi_delivery *delivery = claim->delivery;
    bool failed = delivery->outcome == HFI_TASK_FAILED;
    const struct hfi_sql_value values[] = {
        HFI_SQL_QUEUE(store, claim->name),
        hfi_sql_string(HFI_SQL_TEXT, claim->id),
        hfi_sql_number(delivery->number),
        hfi_sql_number(delivery->outcome),
        hfi_sql_number(failed ? delivery->delay_ms * 1000 : 0),
        hfi_sql_string(HFI_SQL_BYTES, failed ? delivery->reason : ""),
    };
    struct hfi_sql_request request = {HFI_SQL_TASK_ROUTINE(store, HFI_SQL_TASK_RELEASE),
                                      HFI_SQL_VALUES(values)};
    return hfi_sql_run_for_outcome(store, request, call);
}
