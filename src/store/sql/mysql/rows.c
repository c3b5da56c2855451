/* MySQL's part of work on the user's tables. */
#include <inttypes.h>
#include <stdio.h>
#include <uthash.h>

#include "store/sql/mysql/mysql.h"
#include "store/sql/rows/dialect.h"

/* A statement's time limit also counts its work, so a shorter one would take a slow server for a
 * locked row. Under NOWAIT it only limits a wait for the table. */
enum { SHORTEST_LIMIT_MS = 100, UNDER_NOWAIT_MS = 1000 };

/* How long a connection trusts what it has learnt of the same tables' engines. */
enum { TRUST_ENGINES_MS = 1000 };

/* Each server reads one of the comments. A write may rightly take long, so it gets a limit on its
 * waits alone, which is in whole seconds. That is rounded down, and the core tries again for the
 * rest of the wait. Oracle's MySQL has no such limit for one statement. */
static void limit_statement(const struct hfi_sql_connection *connection,
                            struct hfi_sql_text *statement, enum hfi_sql_verb verb, int64_t ms)
{
    (void)connection;
    if (statement->failed || verb == HFI_SQL_BEGIN)
        return;
    struct hfi_sql_text limited = {0};
    if (verb == HFI_SQL_LOCK) {
        ms = ms > 0 ? hfi_max(ms, SHORTEST_LIMIT_MS) : UNDER_NOWAIT_MS;
        hfi_sql_add(&limited,
                    "/*M! SET STATEMENT max_statement_time = %" PRId64 "e-3 FOR */ "
                    "SELECT /*+ MAX_EXECUTION_TIME(%" PRId64 ") */%s",
                    ms, ms, statement->data + strlen("SELECT"));
    } else {
        hfi_sql_add(&limited,
                    "/*M! SET STATEMENT innodb_lock_wait_timeout = %" PRId64
                    ", lock_wait_timeout = %" PRId64 " FOR */ %s",
                    ms / 1000, ms / 1000, statement->data);
    }
    free(statement->data);
    *statement = limited;
}

static hf_status limit_session(struct hfi_sql_connection *connection, bool writing, int64_t ms,
                               struct hfi_sql_undo *undo)
{
    if (!writing || mariadb_connection(((struct hfi_mysql_connection *)connection)->db))
        return HF_OK;
    struct hfi_sql_result before;
    hf_status status = hfi_sql_query_theirs(
        connection, "SELECT @@session.innodb_lock_wait_timeout LIMIT 1", &before);
    int64_t seconds = before.rows == 1 ? hfi_sql_cell_number(hfi_sql_row(&before, 0), 0) : 0;
    hfi_sql_result_free(&before);
    int64_t limit = hfi_max(ms / 1000, 1);
    if (status != HF_OK || seconds <= limit)
        return status;
    char statement[sizeof undo->statement];
    snprintf(statement, sizeof statement, "SET innodb_lock_wait_timeout = %" PRId64, limit);
    snprintf(undo->statement, sizeof undo->statement, "SET innodb_lock_wait_timeout = %" PRId64,
             seconds);
    return hfi_sql_query_theirs(connection, statement, NULL);
}

/* Adds a query for the table, if its engine has no transactions, unless the text has that already.
 * With constant names, the server opens only that table. */
static void add_table(struct hfi_sql_text *text, const struct hfi_sql *sql, const char *schema,
                      const char *table)
{
    struct hfi_sql_text one = {0};
    hfi_sql_add(&one, "SELECT table_name, engine FROM information_schema.tables WHERE engine NOT IN"
                      " ('InnoDB', 'ndbcluster', 'ROCKSDB') AND table_name = _utf8 ");
    hfi_sql_add_binary(&one, sql, table, strlen(table));
    hfi_sql_add(&one, " AND table_schema = %s", schema ? "_utf8 " : "DATABASE()");
    if (schema)
        hfi_sql_add_binary(&one, sql, schema, strlen(schema));
    text->failed |= one.failed;
    if (!text->failed && (!text->data || !strstr(text->data, one.data)))
        hfi_sql_add(text, "%s%s", text->data ? " UNION ALL " : "", one.data);
    free(one.data);
}

static hf_status ask_engines(struct hfi_sql_connection *connection, const char *query,
                             const struct hfi_call *call)
{
    struct hfi_sql_result found;
    hf_status status = hfi_sql_query(connection, query, NULL, 0, &found, call);
    if (found.rows > 0)
        status = hfi_fail(HF_INVALID,
                          "the table '%s' uses the engine %s, which neither locks rows nor rolls "
                          "back; convert it to InnoDB",
                          hfi_sql_row(&found, 0)[0].data, hfi_sql_row(&found, 0)[1].data);
    hfi_sql_result_free(&found);
    return status;
}

static hf_status check_tables(struct hfi_sql_connection *base, const hf_rows *rows,
                              const struct hfi_call *call)
{
    struct hfi_sql_text query = {0};
    for (size_t i = 0; i < rows->update->count; i++)
        add_table(&query, base->sql, rows->list[i].ref->schema, rows->list[i].ref->table);
    for (const struct hfi_row_insert *insert = rows->inserts; insert; insert = insert->next)
        add_table(&query, base->sql, rows->update->schema, insert->table);
    hfi_sql_add(&query, " LIMIT 1");
    hf_status status = hfi_sql_text_status(&query);
    if (status == HF_OK) {
        struct hfi_mysql_connection *connection = (struct hfi_mysql_connection *)base;
        unsigned hash;
        HASH_FNV(query.data, query.size, hash);
        bool known = hash == connection->engines.hash && hfi_now() < connection->engines.until;
        if (!known && (status = ask_engines(base, query.data, call)) == HF_OK) {
            connection->engines.hash = hash;
            connection->engines.until = hfi_after(hfi_now(), TRUST_ENGINES_MS);
        }
    }
    free(query.data);
    return status;
}

/* An UPDATE that commits by itself could only be limited to a whole second, since a limit on its
 * time might strike after the commit. */
const struct hfi_sql_row_dialect hfi_mysql_rows = {
    .lock = "FOR UPDATE",
    .upsert = "ON DUPLICATE KEY UPDATE token = GREATEST(token, $2)",
    .limit_statement = limit_statement,
    .limit_session = limit_session,
    .check_tables = check_tables,
    .create_fences = hfi_mysql_run_beside,
};
