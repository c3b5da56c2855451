/* PostgreSQL's part of work on the user's tables. Each setting is local to the transaction, which
 * keeps it out of a pooler's other sessions. */
#include <inttypes.h>
#include <stdio.h>

#include "store/sql/postgres/postgres.h"
#include "store/sql/request.h"
#include "store/sql/rows/dialect.h"

/* What is left for other locks than the row's, under NOWAIT. To the server, 0 means no limit. */
enum { UNDER_NOWAIT_MS = 100 };

/* A statement takes its table's lock before it can set anything, and an INSERT sets nothing: those
 * keep the limit before theirs. The warning is the one that a commit was not confirmed. */
static void limit_statement(const struct hfi_sql_connection *connection,
                            struct hfi_sql_text *statement, enum hfi_sql_verb verb, int64_t ms)
{
    ms = ms > 0 ? ms : UNDER_NOWAIT_MS;
    if (verb == HFI_SQL_BEGIN)
        hfi_sql_add(statement, "; SET LOCAL lock_timeout = %" PRId64, ms);
    if (verb != HFI_SQL_LOCK && verb != HFI_SQL_UPDATE)
        return;
    hfi_sql_add(statement, " AND set_config('lock_timeout', '%" PRId64 "', true) IS NOT NULL", ms);
    if (!connection->borrowed)
        hfi_sql_add(statement,
                    " AND set_config('client_min_messages', 'warning', true) IS NOT NULL");
}

static hf_status limit_session(struct hfi_sql_connection *connection, bool writing, int64_t ms,
                               struct hfi_sql_undo *undo)
{
    (void)writing;
    char statement[96];
    snprintf(statement, sizeof statement, "SHOW lock_timeout; SET LOCAL lock_timeout = %" PRId64,
             ms);
    struct hfi_sql_result before;
    hf_status status = hfi_sql_query_theirs(connection, statement, &before);
    if (status == HF_OK && before.rows != 1)
        status = hfi_sql_malformed();
    if (status == HF_OK)
        snprintf(undo->statement, sizeof undo->statement, "SET LOCAL lock_timeout = '%s'",
                 hfi_sql_row(&before, 0)->data);
    hfi_sql_result_free(&before);
    return status;
}

/* The table goes beside holdfast's others, if there are any, as it does in the schema's script. */
static hf_status create_fences(struct hfi_sql_connection *connection, const char *statement)
{
    struct hfi_sql_result home;
    hf_status status =
        hfi_sql_query_theirs(connection,
                             "SELECT CAST(relnamespace AS regnamespace) FROM pg_class"
                             " WHERE oid = to_regclass('holdfast_buckets')",
                             &home);
    if (status != HF_OK)
        return status;
    const char *name = strstr(statement, "holdfast_fences");
    struct hfi_sql_text text = {0};
    hfi_sql_add_bytes(&text, statement, (size_t)(name - statement));
    if (home.rows == 1)
        hfi_sql_add(&text, "%s.", hfi_sql_row(&home, 0)->data);
    hfi_sql_add(&text, "%s", name);
    status = text.failed ? hfi_no_memory() : hfi_sql_query_theirs(connection, text.data, NULL);
    free(text.data);
    hfi_sql_result_free(&home);
    return status;
}

/* FOR UPDATE would also block the insert of a row whose foreign key points here. */
const struct hfi_sql_row_dialect hfi_postgres_rows = {
    .lock = "FOR NO KEY UPDATE",
    .upsert = "ON CONFLICT (name) DO UPDATE"
              " SET token = GREATEST(holdfast_fences.token, excluded.token)",
    .times_lone_update = true,
    .waits_twice = true,
    .limit_statement = limit_statement,
    .limit_session = limit_session,
    .create_fences = create_fences,
};
