#include "store/sql/locks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/operations.h"
#include "store/sql/seats.h"
#include "store/sql/waiting.h"

/* A claim adds one row at most, so sweeping outruns any number of dying clients. A client's first
 * claim sweeps, since it may be its only one. */
enum { SWEEP_EVERY = 16, SWEEP_ROWS = 32 };

enum claim_column { TOKEN = HFI_SQL_OUTCOME_COLUMN + 1, LEASE_LEFT, BLOCKER_LEFT, DETAIL };

hf_status hfi_sql_prepare_claim(struct hfi_claim *claim, const struct hfi_ask *ask)
{
    if (ask->queue && !claim->state && !(claim->state = calloc(1, sizeof(struct hfi_sql_waiter))))
        return hfi_no_memory();
    return HF_OK;
}

int64_t hfi_sql_rows_to_sweep(struct hfi_sql *sql, size_t claims)
{
    size_t since_sweep = (atomic_fetch_add(&sql->claims_sent, claims) - 1) % SWEEP_EVERY;
    return (int64_t)((since_sweep + claims) / SWEEP_EVERY) * SWEEP_ROWS;
}

void hfi_sql_claim_values(struct hfi_sql_value *values, const struct hfi_store *store,
                          const struct hfi_claim *claim, const struct hfi_ask *ask, int64_t sweep)
{
    const struct hfi_sql_value all[HFI_SQL_CLAIM_VALUES] = {
        HFI_SQL_NAME(store, claim->name),
        hfi_sql_string(HFI_SQL_TEXT, claim->id),
        hfi_sql_number(claim->token),
        hfi_sql_number(claim->mode == HF_SHARED),
        hfi_sql_number(claim->limit),
        hfi_sql_number(hfi_has_seats(claim) ? claim->permits : ask->tokens),
        hfi_sql_number(ask->lease_ms * 1000),
        hfi_sql_number(ask->queue ? ask->wait_lease_ms * 1000 : 0),
        hfi_sql_number(sweep),
        {.type = HFI_SQL_BYTES, .data = claim->host, .size = claim->host_size},
        hfi_sql_string(HFI_SQL_BYTES, claim->label),
        hfi_sql_number(claim->pid),
    };
    memcpy(values, all, sizeof all);
}

void hfi_sql_release_values(struct hfi_sql_value *values, const struct hfi_store *store,
                            const struct hfi_claim *claim)
{
    const struct hfi_sql_value all[HFI_SQL_RELEASE_VALUES] = {
        HFI_SQL_NAME(store, claim->name), hfi_sql_string(HFI_SQL_TEXT, claim->id)};
    memcpy(values, all, sizeof all);
}

hf_status hfi_sql_outcome_with_limit(const struct hfi_sql_cell *row,
                                     const struct hfi_sql_cell *detail, const char *name,
                                     uint32_t limit)
{
    const char *outcome = row[HFI_SQL_OUTCOME_COLUMN].data;
    if (!outcome || strcmp(outcome, "mismatch") != 0)
        return hfi_sql_outcome(row);
    int64_t theirs = hfi_sql_cell_number(detail, 0);
    return hfi_fail(HF_INVALID, "'%s' is in use with a limit of %" PRId64 ", not %" PRIu32 "%s",
                    name, theirs, limit, theirs && limit ? "" : " (0 is no limit)");
}

hf_status hfi_sql_read_claim(struct hfi_sql *sql, const struct hfi_sql_cell *row,
                             const struct hfi_claim *claim, const struct hfi_ask *ask,
                             struct hfi_answer *answer)
{
    int64_t detail = hfi_sql_cell_number(&row[DETAIL], 0);
    hf_status status = hfi_sql_outcome_with_limit(row, &row[DETAIL], claim->name, claim->limit);
    if (status != HF_OK && !(status == HF_BUSY && ask->queue))
        return status;

    answer->token = hfi_sql_cell_number(&row[TOKEN], 0);
    int64_t lease_left_us = hfi_sql_cell_number(&row[LEASE_LEFT], 0);
    if (status == HF_BUSY) {
        struct hfi_sql_place place = {.ahead = detail,
                                      .seats = claim->limit,
                                      .lease_left_us = lease_left_us,
                                      .blocker_left_us =
                                          hfi_sql_cell_number(&row[BLOCKER_LEFT], 0)};
        hfi_sql_answer_waiter(sql, claim->state, ask, place, answer);
        if (sql->dialect->watch && sql->dialect->watch(sql, claim, answer->token))
            answer->retry_ms = hfi_sql_blocker_ms(place);
    } else {
        answer->tokens = ask->tokens;
        answer->lease_ms = hfi_min(hfi_max(lease_left_us / 1000, 0), ask->lease_ms);
    }
    return status;
}

/* `rest` is NULL for a try. */
static hf_status send_claim(struct hfi_sql *sql, struct hfi_claim *claim, const struct hfi_ask *ask,
                            const struct hfi_sql_rest *rest, struct hfi_answer *answer,
                            const struct hfi_call *call)
{
    int64_t server = sql->address.server;
    struct hfi_sql_value values[HFI_SQL_CLAIM_VALUES];
    hfi_sql_claim_values(values, &sql->store, claim, ask, hfi_sql_rows_to_sweep(sql, 1));
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_CLAIM],
                                      HFI_SQL_VALUES(values),
                                      .columns = HFI_SQL_CLAIM_COLUMNS,
                                      .lease_ms = ask->lease_ms,
                                      .unsent = &answer->unsent};
    struct hfi_sql_result result;
    hf_status status = hfi_has_seats(claim)
                           ? hfi_sql_claim_seats(&sql->store, claim, request, &result, call)
                           : hfi_sql_run(&sql->store, &request, &result, call);
    if (status == HF_OK && rest && hfi_sql_outcome(hfi_sql_row(&result, 0)) == HF_BUSY)
        hfi_sql_look_at_room(sql, rest, call);
    if (status == HF_OK)
        status = hfi_sql_read_claim(sql, hfi_sql_row(&result, 0), claim, ask, answer);
    hfi_sql_result_free(&result);
    hfi_sql_note_request(sql, claim->state, server, status);
    return status;
}

/* HF_BUSY if the claim has kept its place, and HF_OK if it must be sent in full. */
static hf_status keep_place(struct hfi_store *store, struct hfi_claim *claim,
                            const struct hfi_ask *ask, struct hfi_answer *answer,
                            const struct hfi_call *call)
{
    struct hfi_step step = {.claim = claim, .ask = *ask, .answer = *answer};
    hf_status status = hfi_sql_keep_waiting(store, &step, 1, call);
    if (status != HF_OK || step.look_again)
        return status;
    *answer = step.answer;
    return HF_BUSY;
}

hf_status hfi_sql_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                        struct hfi_answer *answer, const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    if (!ask->queue)
        return send_claim(sql, claim, ask, NULL, answer, call);
    hf_status status = hfi_sql_prepare_claim(claim, ask);
    if (status != HF_OK)
        return status;
    struct hfi_sql_rest *rest = &((struct hfi_sql_waiter *)claim->state)->rest;
    status = hfi_sql_admit_waiter(sql, rest, call);
    answer->unsent = status != HF_OK;
    if (status == HF_OK && hfi_sql_rests_far_back(rest) && !hfi_has_seats(claim))
        status = keep_place(store, claim, ask, answer, call);
    if (status == HF_OK)
        status = send_claim(sql, claim, ask, rest, answer, call);
    if (status == HF_UNAVAILABLE)
        hfi_sql_rest_after_failure(sql, rest, ask, answer);
    else if (status == HF_LOST)
        hfi_sql_note_lost_place(sql, rest);
    return status;
}

hf_status hfi_sql_release(struct hfi_store *store, const struct hfi_claim *claim,
                          const struct hfi_call *call)
{
    if (hfi_has_seats(claim))
        return hfi_sql_release_seats(store, claim, call);
    struct hfi_sql_value values[HFI_SQL_RELEASE_VALUES];
    hfi_sql_release_values(values, store, claim);
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_RELEASE],
                                      HFI_SQL_VALUES(values)};
    return hfi_sql_run_for_outcome(store, request, call);
}

hf_status hfi_sql_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                         const struct hfi_call *call)
{
    const struct hfi_sql_value values[] = {HFI_SQL_NAME(store, name), hfi_sql_number(token),
                                           hfi_sql_number(now)};
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_REVOKE],
                                      HFI_SQL_VALUES(values),
                                      .confirm_reads = true};
    return hfi_sql_run_for_outcome(store, request, call);
}
