#include "store/sql/renewals.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/seats.h"
#include "store/sql/tasks/routines.h"
#include "store/sql/waiting.h"

static const char granted_source[] =
#include "granted.sql.inc"
    ;

struct entry {
    struct hfi_renewal *renewal;
    int64_t bucket;
};

/* The order in which batches lock rows too, so that the two do not deadlock. */
static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first;
    const struct entry *b = second;
    const struct hfi_claim *x = a->renewal->claim;
    const struct hfi_claim *y = b->renewal->claim;
    int order = a->bucket != b->bucket ? (int)(a->bucket - b->bucket) : strcmp(x->name, y->name);
    return order ? order : (x->token > y->token) - (x->token < y->token);
}

static hf_status read_letters(const struct hfi_sql_cell *letters, const struct entry *entries,
                              size_t count)
{
    if (!letters->data || letters->size != count || strspn(letters->data, "erl") != count)
        return hfi_sql_malformed();
    for (size_t i = 0; i < count; i++)
        entries[i].renewal->result = letters->data[i] == 'e'   ? HFI_RENEWAL_EXTENDED
                                     : letters->data[i] == 'r' ? HFI_RENEWAL_REVOKED
                                                               : HFI_RENEWAL_GONE;
    return HF_OK;
}

hf_status hfi_sql_extend(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         int64_t lease_ms, bool renews_holds, const struct hfi_call *call)
{
    struct entry entries[HFI_BATCH_MAX];
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct entry){&renewals[i], hfi_bucket(renewals[i].claim->name)};
    qsort(entries, count, sizeof *entries, compare_entries);
    struct hfi_sql_text names = {0};
    struct hfi_sql_text holds = {0};
    for (size_t i = 0; i < count; i++) {
        const struct hfi_claim *claim = entries[i].renewal->claim;
        hfi_sql_add(&names, "%s", claim->name);
        hfi_sql_add(&holds, "%s%019" PRId64 "%010" PRId64 "%03zu", claim->id, claim->token,
                    hfi_max(entries[i].renewal->lease_ms, 0), strlen(claim->name));
    }
    const struct hfi_sql_value values[] = {
        hfi_sql_string(HFI_SQL_BYTES, store->space),
        {.type = HFI_SQL_BYTES, .data = names.data, .size = names.size},
        {.type = HFI_SQL_TEXT, .data = holds.data, .size = holds.size},
    };
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_RENEW],
                                      HFI_SQL_VALUES(values),
                                      .columns = HFI_SQL_OUTCOME_COLUMN + 1,
                                      .lease_ms = lease_ms,
                                      .renews_holds = renews_holds};
    if (renewals->claim->delivery) {
        request.routine = hfi_sql_task_routine(HFI_SQL_TASK_RENEW);
        request.part = &hfi_sql_task_part;
        request.pool = hfi_sql_task_pool(store);
    }
    struct hfi_sql_result result = {0};
    hf_status status = names.failed || holds.failed ? hfi_no_memory()
                                                    : hfi_sql_run(store, &request, &result, call);
    if (status == HF_OK)
        status = read_letters(&hfi_sql_row(&result, 0)[HFI_SQL_OUTCOME_COLUMN], entries, count);
    hfi_sql_result_free(&result);
    free(names.data);
    free(holds.data);
    return status;
}

/* The routine extends a claim whether or not it is granted. After a failover, a claim that queued
 * may be back behind a holder that only the old server had removed. Of several
 * seats, the last tells for all. */
static hf_status check_grant(struct hfi_sql *sql, struct hfi_renewal *renewal,
                             const struct hfi_call *call)
{
    enum { GRANTED = 1, COLUMNS };
    struct hfi_sql_waiter *waiter = renewal->claim->state;
    int64_t server = sql->address.server;
    if (renewal->result != HFI_RENEWAL_EXTENDED || !waiter || !waiter->server ||
        waiter->server == server || hfi_seat_index(renewal->claim->id) > 0)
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
    int64_t shortest_ms = HF_LEASE_MAX_MS;
    for (size_t i = 0; i < count; i++)
        shortest_ms = hfi_min(shortest_ms, hfi_max(renewals[i].lease_ms, HF_LEASE_MIN_MS));
    hf_status status = hfi_sql_extend(store, renewals, count, shortest_ms, true, call);
    for (size_t i = 0; i < count && !renewals->claim->delivery; i++) {
        hf_status checked = check_grant((struct hfi_sql *)store, &renewals[i], call);
        status = status == HF_OK ? checked : status;
    }
    return status;
}
