#include "store/sql/request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/address.h"
#include "store/sql/checkout.h"

enum { LONGEST_PAUSE_MS = 50, LOCK_NEWS_MS = 3000 };

static const char time_source[] =
#include "time.sql.inc"
    ;

static const struct hfi_sql_request time_request = {.query = time_source, .columns = 2};

hf_status hfi_sql_malformed(void)
{
    return hfi_fail(HF_INVALID, "the database gave an answer that holdfast's routines never give");
}

hf_status hfi_sql_check_not_killed(const struct hfi_sql_cell *last)
{
    return last->data ? HF_OK : hfi_fail(HF_UNAVAILABLE, "the query was killed on the server");
}

static hf_status check_format(struct hfi_sql_connection *connection,
                              const struct hfi_sql_request *request,
                              const struct hfi_sql_result *result)
{
    if (result->columns != request->columns)
        return hfi_sql_malformed();
    if (request->calls)
        return result->rows == request->calls->count ? HF_OK : hfi_sql_malformed();
    if (result->rows == 0 || !hfi_sql_row(result, 0)->data)
        return hfi_sql_fail(connection, HFI_SQL_NO_TABLE, "holdfast_buckets has lost its rows");
    int64_t format = hfi_sql_cell_number(hfi_sql_row(result, 0), 0);
    if (format > HFI_SQL_FORMAT)
        return hfi_fail(HF_UNSUPPORTED,
                        "the schema has version %" PRId64 ", which is newer than the %d that this "
                        "holdfast knows; upgrade holdfast",
                        format, HFI_SQL_FORMAT);
    return format == HFI_SQL_FORMAT ? HF_OK : hfi_sql_malformed();
}

static hf_status attempt(struct hfi_sql_connection *connection,
                         const struct hfi_sql_request *request, struct hfi_sql_result *result,
                         const struct hfi_call *call)
{
    const struct hfi_sql_dialect *dialect = connection->sql->dialect;
    connection->fault = HFI_SQL_NO_FAULT;
    hf_status status;
    if (!request->query) {
        hfi_count_round_trip(&connection->sql->store);
        connection->routine_sent = hfi_now();
        connection->confirm_reads = request->confirm_reads;
        status = request->calls ? dialect->call_many(connection, request->calls, result, call)
                                : dialect->call(connection, request->routine, request->values,
                                                request->count, result, call);
        connection->routine_sent = 0;
        if (request->takes && connection->fault == HFI_SQL_UNCONFIRMED && result->rows > 0) {
            connection->fault = HFI_SQL_NO_FAULT;
            status = HF_OK;
        }
    } else {
        struct hfi_sql_text query = {0};
        hfi_sql_expand(&query, dialect->macros, request->query);
        status = hfi_sql_text_status(&query);
        if (status == HF_OK)
            status = hfi_sql_query(connection, query.data, request->values, request->count, result,
                                   call);
        free(query.data);
    }
    if (status == HF_OK)
        status = check_format(connection, request, result);
    if (status != HF_OK)
        hfi_sql_result_free(result);
    return status;
}

/* A newer schema may lack what this version uses, and must not have it put back. */
static hf_status refuse_newer(struct hfi_sql_connection *connection, bool *has_base,
                              const struct hfi_call *call)
{
    struct hfi_sql_result result = {0};
    hf_status status = attempt(connection, &time_request, &result, call);
    hfi_sql_result_free(&result);
    *has_base = connection->fault != HFI_SQL_NO_TABLE;
    return *has_base ? status : HF_OK;
}

/* A base that is there is left alone, since its routines may belong to another user. */
static hf_status install(struct hfi_sql_connection *connection, const struct hfi_sql_part *part,
                         bool has_base, const struct hfi_call *call)
{
    const struct hfi_sql_part *parts[2];
    size_t count = 0;
    if (!part || !has_base)
        parts[count++] = &hfi_sql_base_part;
    if (part)
        parts[count++] = part;
    char *script;
    hf_status status = hfi_sql_script(connection->sql->dialect, parts, count, &script);
    if (status != HF_OK)
        return status;
    hfi_log(&connection->sql->store, HF_LOG_INFO, "creating the schema");
    connection->fault = HFI_SQL_NO_FAULT;
    status = connection->sql->dialect->install(connection, script, call);
    free(script);
    if (status == HF_DENIED)
        return hfi_fail(status,
                        "cannot create the schema: %s; have an administrator run the SQL that "
                        "`holdfast schema` prints",
                        hf_last_error());
    return status == HF_OK ? HF_OK : hfi_fail_in(status, "cannot create the schema");
}

static hf_status run_on(struct hfi_sql_connection *connection,
                        const struct hfi_sql_request *request, struct hfi_sql_result *result,
                        const struct hfi_call *call)
{
    bool installed = false;
    for (unsigned conflicts = 0;;) {
        const char *doing = "conflicting with other transactions";
        hf_status status = attempt(connection, request, result, call);
        if (hfi_sql_in_doubt(connection) && request->once)
            return HF_IN_DOUBT;
        if (connection->fault == HFI_SQL_NO_TABLE || connection->fault == HFI_SQL_NO_COLUMN) {
            if (installed)
                return hfi_fail_in(status, "the schema is not the one that holdfast creates");
            bool leave = request->creates_nothing && connection->fault == HFI_SQL_NO_TABLE;
            bool has_base;
            status = refuse_newer(connection, &has_base, call);
            if (status == HF_OK && leave)
                return HF_NOT_FOUND;
            if (status == HF_OK)
                status = install(connection, request->part, has_base, call);
            installed = status == HF_OK;
            if (installed)
                continue;
            doing = "waiting for another client to create the schema";
        }
        if (connection->fault != HFI_SQL_RETRY)
            return status;
        status = hfi_back_off(conflicts++, LONGEST_PAUSE_MS, call);
        if (status != HF_OK)
            return hfi_fail_in(status, doing);
    }
}

static bool needs_replica(const struct hfi_sql_request *request)
{
    const struct hfi_sql_routine *routine =
        request->calls ? request->calls->routine : request->routine;
    return routine && !hfi_sql_is_release(routine);
}

/* A call may end before the server has given up its statement, so an earlier one's news counts. */
static hf_status blame_lock(const struct hfi_sql *sql, hf_status status, bool server_gave_up,
                            const struct hfi_call *call)
{
    if (status != HF_UNAVAILABLE)
        return status;
    hfi_time met = sql->met_lock;
    hfi_time now = hfi_now();
    bool lately = met && now < hfi_after(met, hfi_max(sql->store.timeout_ms, LOCK_NEWS_MS));
    return lately && (server_gave_up || now >= call->deadline)
               ? hfi_fail_in(status, sql->dialect->why_locked)
               : status;
}

hf_status hfi_sql_run(struct hfi_store *store, const struct hfi_sql_request *request,
                      struct hfi_sql_result *result, const struct hfi_call *call)
{
    *result = (struct hfi_sql_result){0};
    struct hfi_sql *sql = (struct hfi_sql *)store;
    struct hfi_pool *pool = request->pool ? request->pool : &sql->pool;
    hfi_sql_check_address(sql, pool, request->lease_ms ? request->lease_ms : store->lease_ms,
                          request->renews_holds, call);
    struct hfi_sql_connection *connection;
    hf_status status = hfi_sql_take(pool, needs_replica(request), &connection, call);
    if (request->unsent)
        *request->unsent = status != HF_OK;
    if (status != HF_OK)
        return status;
    /* Without a server, a call can end only while it waits for the file, having changed nothing. */
    struct hfi_call whole = hfi_store_own_call(store, NULL);
    if (request->heard_out && sql->dialect->running_sessions)
        call = &whole;
    status = run_on(connection, request, result, call);
    if (request->fault)
        *request->fault = connection->fault;
    status = blame_lock(sql, status, connection->fault == HFI_SQL_LOCK_TIMEOUT, call);
    hfi_sql_give(connection);
    return status;
}

hf_status hfi_sql_outcome(const struct hfi_sql_cell *row)
{
    static const struct {
        const char *word;
        hf_status status;
    } outcomes[] = {{"ok", HF_OK},         {"busy", HF_BUSY},         {"lost", HF_LOST},
                    {"fenced", HF_FENCED}, {"conflict", HF_CONFLICT}, {"absent", HF_NOT_FOUND}};
    const char *word = row[HFI_SQL_OUTCOME_COLUMN].data;
    for (size_t i = 0; word && i < sizeof outcomes / sizeof *outcomes; i++)
        if (strcmp(word, outcomes[i].word) == 0)
            return outcomes[i].status;
    return hfi_sql_malformed();
}

hf_status hfi_sql_run_for_outcome(struct hfi_store *store, struct hfi_sql_request request,
                                  const struct hfi_call *call)
{
    struct hfi_sql_result result;
    request.columns = HFI_SQL_OUTCOME_COLUMN + 1;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    if (status == HF_OK)
        status = hfi_sql_outcome(hfi_sql_row(&result, 0));
    hfi_sql_result_free(&result);
    return status;
}

hf_status hfi_sql_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(store, &time_request, &result, call);
    if (status != HF_OK)
        return status;
    *unix_ms = hfi_sql_cell_number(&hfi_sql_row(&result, 0)[1], 0) / 1000;
    hfi_sql_result_free(&result);
    return *unix_ms > 0 ? HF_OK : hfi_sql_malformed();
}

hf_status hfi_sql_find_schema(struct hfi_store *store, const struct hfi_call *call)
{
    struct hfi_sql_request request = time_request;
    request.creates_nothing = true;
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    hfi_sql_result_free(&result);
    return status;
}
