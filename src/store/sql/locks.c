/* The operations that change a queue. Their logic is in routines/. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/operations.h"
#include "store/sql/waiting.h"

static const char granted_source[] =
#include "granted.sql.inc"
    ;

/* A claim adds one row at most, so sweeping outruns any number of dying clients. A client's first
 * claim sweeps, since it may be its only one. */
enum { SWEEP_EVERY = 16, SWEEP_ROWS = 32 };

enum claim_column { FORMAT, OUTCOME, TOKEN, LEASE_LEFT, BLOCKER_LEFT, DETAIL, CLAIM_COLUMNS };

static hf_status read_answer(struct hfi_sql *sql, const struct hfi_sql_result *result,
                             struct hfi_claim *claim, const struct hfi_ask *ask,
                             struct hfi_answer *answer)
{
    const struct hfi_sql_cell *row = hfi_sql_row(result, 0);
    int64_t detail = hfi_sql_cell_number(&row[DETAIL], 0);
    if (row[OUTCOME].data && strcmp(row[OUTCOME].data, "mismatch") == 0)
        return hfi_fail(HF_INVALID, "'%s' is in use with a limit of %" PRId64 ", not %" PRIu32 "%s",
                        claim->name, detail, claim->limit,
                        detail && claim->limit ? "" : " (0 is no limit)");
    hf_status status = hfi_sql_outcome(result);
    if (status != HF_OK && !(status == HF_BUSY && ask->queue))
        return status;

    answer->token = hfi_sql_cell_number(&row[TOKEN], 0);
    answer->tokens = ask->tokens;
    answer->lease_ms = hfi_min(hfi_max(hfi_sql_cell_number(&row[LEASE_LEFT], 0) / 1000, 0),
                               status == HF_OK ? ask->lease_ms : ask->wait_lease_ms);
    if (status == HF_BUSY) {
        struct hfi_sql_waiter *waiter = claim->state;
        /* A poll may only read its lease, as written by a request that no replica confirmed. With
         * no lease to count on, the waiter asks for its grant and does not take it from a message.
         */
        if (waiter->in_doubt)
            answer->lease_ms = 0;
        int64_t poll_ms = hfi_sql_poll_ms(sql, waiter, detail);
        int64_t blocker_ms = hfi_max(hfi_sql_cell_number(&row[BLOCKER_LEFT], 0), 0) / 1000 + 1;
        answer->retry_ms = poll_ms > 0 ? hfi_min(poll_ms, blocker_ms) : blocker_ms;
    }
    return status;
}

hf_status hfi_sql_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                        struct hfi_answer *answer, const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    if (ask->queue && !claim->state && !(claim->state = calloc(1, sizeof(struct hfi_sql_waiter))))
        return hfi_no_memory();
    struct hfi_sql_waiter *waiter = claim->state;
    int64_t server = sql->address.server;
    bool sweep = sql->claims_sent++ % SWEEP_EVERY == 0;
    const struct hfi_sql_value values[] = {
        HFI_SQL_NAME(store, claim->name),
        hfi_sql_string(HFI_SQL_TEXT, claim->id),
        hfi_sql_number(claim->token),
        hfi_sql_number(claim->mode == HF_SHARED),
        hfi_sql_number(claim->limit),
        hfi_sql_number(ask->tokens),
        hfi_sql_number(ask->lease_ms * 1000),
        hfi_sql_number(ask->queue ? ask->wait_lease_ms * 1000 : 0),
        hfi_sql_number(sweep ? SWEEP_ROWS : 0),
        hfi_sql_string(HFI_SQL_BYTES, claim->host),
        hfi_sql_string(HFI_SQL_BYTES, claim->label),
        hfi_sql_number(claim->pid),
    };
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_CLAIM],
                                      HFI_SQL_VALUES(values),
                                      .columns = CLAIM_COLUMNS,
                                      .lease_ms = ask->lease_ms,
                                      .unsent = &answer->unsent};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    if (status == HF_OK)
        status = read_answer(sql, &result, claim, ask, answer);
    hfi_sql_result_free(&result);
    if (waiter && status == HF_UNAVAILABLE)
        waiter->in_doubt = true;
    else if (waiter && (status == HF_BUSY || waiter->server || waiter->in_doubt))
        waiter->server = server ? server : sql->address.server;
    return status;
}

/* Runs a routine whose only result is its outcome. */
static hf_status run_for_outcome(struct hfi_store *store, struct hfi_sql_request request,
                                 const struct hfi_call *call)
{
    struct hfi_sql_result result;
    request.columns = OUTCOME + 1;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    if (status == HF_OK)
        status = hfi_sql_outcome(&result);
    hfi_sql_result_free(&result);
    return status;
}

hf_status hfi_sql_release(struct hfi_store *store, const struct hfi_claim *claim,
                          const struct hfi_call *call)
{
    const struct hfi_sql_value values[] = {HFI_SQL_NAME(store, claim->name),
                                           hfi_sql_string(HFI_SQL_TEXT, claim->id)};
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_RELEASE],
                                      HFI_SQL_VALUES(values)};
    return run_for_outcome(store, request, call);
}

hf_status hfi_sql_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                         const struct hfi_call *call)
{
    const struct hfi_sql_value values[] = {HFI_SQL_NAME(store, name), hfi_sql_number(token),
                                           hfi_sql_number(now)};
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_REVOKE],
                                      HFI_SQL_VALUES(values),
                                      .confirm_reads = true};
    return run_for_outcome(store, request, call);
}

static hf_status read_renewals(const struct hfi_sql_cell *letters, struct hfi_renewal *renewals,
                               size_t count)
{
    if (!letters->data || letters->size != count || strspn(letters->data, "erl") != count)
        return hfi_sql_malformed();
    for (size_t i = 0; i < count; i++)
        renewals[i].result = letters->data[i] == 'e'   ? HFI_RENEWAL_EXTENDED
                             : letters->data[i] == 'r' ? HFI_RENEWAL_REVOKED
                                                       : HFI_RENEWAL_GONE;
    return HF_OK;
}

/* The routine extends a claim whether or not it is granted. After a failover, a claim that queued
 * may be back behind a holder that only the old server had removed. */
static hf_status check_grant(struct hfi_sql *sql, struct hfi_renewal *renewal,
                             const struct hfi_call *call)
{
    enum { GRANTED = 1, COLUMNS };
    struct hfi_sql_waiter *waiter = renewal->claim->state;
    int64_t server = sql->address.server;
    if (renewal->result != HFI_RENEWAL_EXTENDED || !waiter || !waiter->server ||
        waiter->server == server)
        return HF_OK;
    const struct hfi_sql_value values[] = {hfi_sql_string(HFI_SQL_BYTES, sql->store.space),
                                           hfi_sql_string(HFI_SQL_BYTES, renewal->claim->name),
                                           hfi_sql_number(renewal->claim->token)};
    struct hfi_sql_request request = {
        .query = granted_source, HFI_SQL_VALUES(values), .columns = COLUMNS};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(&sql->store, &request, &result, call);
    if (status != HF_OK)
        renewal->result = HFI_RENEWAL_UNKNOWN;
    else if (!hfi_sql_row(&result, 0)[GRANTED].data)
        renewal->result = HFI_RENEWAL_GONE;
    else
        waiter->server = server;
    hfi_sql_result_free(&result);
    return status;
}

hf_status hfi_sql_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                        const struct hfi_call *call)
{
    struct hfi_sql_text names = {0};
    struct hfi_sql_text holds = {0};
    int64_t shortest_ms = HF_LEASE_MAX_MS;
    for (size_t i = 0; i < count; i++) {
        const struct hfi_claim *claim = renewals[i].claim;
        shortest_ms = hfi_min(shortest_ms, hfi_max(renewals[i].lease_ms, HF_LEASE_MIN_MS));
        hfi_sql_add(&names, "%s", claim->name);
        hfi_sql_add(&holds, "%s%019" PRId64 "%010" PRId64 "%03zu", claim->id, claim->token,
                    hfi_max(renewals[i].lease_ms, 0), strlen(claim->name));
    }
    const struct hfi_sql_value values[] = {
        hfi_sql_string(HFI_SQL_BYTES, store->space),
        {.type = HFI_SQL_BYTES, .data = names.data, .size = names.size},
        {.type = HFI_SQL_TEXT, .data = holds.data, .size = holds.size},
    };
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_RENEW],
                                      HFI_SQL_VALUES(values),
                                      .columns = OUTCOME + 1,
                                      .lease_ms = shortest_ms};
    struct hfi_sql_result result = {0};
    hf_status status = names.failed || holds.failed ? hfi_no_memory()
                                                    : hfi_sql_run(store, &request, &result, call);
    if (status == HF_OK)
        status = read_renewals(&hfi_sql_row(&result, 0)[OUTCOME], renewals, count);
    hfi_sql_result_free(&result);
    free(names.data);
    free(holds.data);
    for (size_t i = 0; i < count; i++) {
        hf_status checked = check_grant((struct hfi_sql *)store, &renewals[i], call);
        status = status == HF_OK ? checked : status;
    }
    return status;
}
