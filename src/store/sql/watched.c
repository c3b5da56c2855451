/* Polling the names that a client watches. No database tells of a change unless its writer does,
 * and that would slow every lock, watched or not. */
#include "store/sql/watched.h"

#include <stdlib.h>

#include "store/sql/listing.h"
#include "store/sql/operations.h"
#include "store/sql/rest.h"
#include "store/sql/room.h"

enum {
    LOAD_PERIOD_MS = 10000,
    IDLE_TO_BUSY = 4, /* a query that is slow, as for a long queue, is sent less often */
    /* On a server that is short of connections it logs in for each query, as waiting pops do. */
    REST_MS = 750,
    LONGEST_REST_MS = 4000,
    RESTS_A_LOGIN = 40
};

static const char watched_source[] =
#include "watched.sql.inc"
    ;

static void write_query(struct hfi_sql_text *query, const struct hfi_sql *sql,
                        const char *const *names, size_t count, bool with_waiters)
{
    struct hfi_sql_value space = hfi_sql_string(HFI_SQL_BYTES, sql->store.space);
    hfi_sql_fill_in(query, sql, watched_source, &space);
    for (size_t i = 0; i < count; i++) {
        hfi_sql_add(query, "%s", i ? "," : "");
        hfi_sql_add_binary(query, sql, names[i], strlen(names[i]));
    }
    hfi_sql_add(query, ")%s ORDER BY c.name, c.token",
                with_waiters ? "" : " AND c.granted IS NOT NULL");
}

int64_t hfi_sql_rest_from_polling(struct hfi_sql *sql)
{
    if (hfi_sql_room(sql) != HFI_SQL_NEARLY_FULL)
        return 0;
    hfi_pool_close_idle(&sql->watch_pool);
    return hfi_min(hfi_max(REST_MS, RESTS_A_LOGIN * sql->store.connect_ms), LONGEST_REST_MS);
}

void hfi_sql_plan_poll(struct hfi_sql *sql, hfi_time took, int64_t *poll_ms)
{
    int64_t quick_ms = sql->dialect->quick_poll_ms;
    int64_t rest_ms = hfi_sql_rest_from_polling(sql);
    if (rest_ms) {
        *poll_ms = rest_ms;
    } else if (quick_ms && !sql->room.hidden) { /* a pooler may have thousands of clients */
        *poll_ms = hfi_min(*poll_ms, hfi_max(quick_ms, IDLE_TO_BUSY * took / HFI_MS));
    }
}

hf_status hfi_sql_inspect_many(struct hfi_store *store, const char *const *names, size_t count,
                               bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
                               const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    struct hfi_sql_text query = {0};
    write_query(&query, sql, names, count, with_waiters);
    hf_status status = hfi_sql_text_status(&query);
    if (status == HF_OK)
        status = hfi_sql_ask_for_load(&sql->watch_pool, LOAD_PERIOD_MS, call);
    hfi_time began = hfi_now();
    /* A first look also connects, and may create the schema. */
    bool is_typical = !with_waiters;
    if (status == HF_OK)
        status = hfi_sql_visit_claims(store, query.data, &sql->watch_pool, visitor, call);
    free(query.data);
    if (status == HF_OK)
        hfi_sql_plan_poll(sql, is_typical ? hfi_now() - began : 0, poll_ms);
    return status;
}
