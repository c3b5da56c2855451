/* The server's clock, and what the peer's table shows of a wrong setting. */
#include "store/sql/peers/dialect.h"
#include "store/sql/peers/operations.h"
#include "store/sql/peers/rows.h"

#define JAVA_ROWS "SELECT 1 FROM {table} WHERE {in_region} AND NOT ({ours}) AND "

/* It reads the table too, so that a ping fails wherever a lock would. */
hf_status hfi_peer_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct hfi_peer_exchange exchange = {.sql = (struct hfi_sql *)store, .call = call};
    struct hfi_sql_result page = {0};
    hf_status status = hfi_peer_begin(&exchange);
    if (status == HF_OK)
        status = hfi_peer_read_page(&exchange, &(struct hfi_peer_values){.which = "1 = 0"}, &page);
    if (status == HF_OK)
        *unix_ms = hfi_peer_row(&page, 0).utc_us / 1000;
    hfi_sql_result_free(&page);
    return hfi_peer_end(&exchange, status);
}

static void end(struct hfi_peer_exchange *exchange)
{
    hfi_peer_end(exchange, HF_OK);
}

static hf_status check_table(struct hfi_peer_exchange *exchange, hf_warning_fn warn, void *arg)
{
    const struct hfi_sql_peer_dialect *dialect = exchange->sql->dialect->peers;
    const struct hfi_sql_check checks[] = {
        {"{unsafe_table}", dialect->unsafe_table, dialect->mend_table},
        {JAVA_ROWS "{since_us} > {now} + {allowance} + {tick} + 100000",
         "Java has dated a row ahead of the server's clock, so it can take a lock that holdfast "
         "still holds",
         "correct peer_time= or session_zone=, or the JVM's clock; or raise skew="},
        {exchange->shape.has_until ? NULL : JAVA_ROWS "NOT ({live})",
         "one of Java's rows is older than ttl=: unless its JVM has died, Java's time to live is "
         "longer, and holdfast can take a lock that Java still holds",
         "give the longest setTimeToLive() in ttl="},
    };
    for (size_t i = 0; i < sizeof checks / sizeof *checks && checks[i].query; i++) {
        struct hfi_sql_result result;
        hf_status status =
            hfi_peer_read(exchange, checks[i].query, &(struct hfi_peer_values){0}, &result);
        bool found = result.rows > 0;
        hfi_sql_result_free(&result);
        if (status != HF_OK)
            return status;
        if (found)
            warn(checks[i].problem, checks[i].mend, arg);
    }
    return HF_OK;
}

hf_status hfi_peer_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                            const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    /* `warn` may throw. */
    HFI_CLEANUP(end) struct hfi_peer_exchange exchange = {.sql = sql, .call = call};
    hf_status status = hfi_peer_begin(&exchange);
    if (status != HF_OK)
        return status;
    if (hfi_peer_zone(&exchange)->named)
        warn("ShedLock writes local times: if the zone's clocks go back, its own locks can end an "
             "hour early, and any lock an hour late",
             "call usingDbTime() in Java, and give peer_time=db", arg);
    status = check_table(&exchange, warn, arg);
    return status == HF_OK ? sql->dialect->diagnose(exchange.connection, warn, arg, call) : status;
}
