/* PostgreSQL's dialect, in which a routine is a PL/pgSQL function. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/postgres/postgres.h"
#include "store/sql/request.h"
#include "store/sql/store.h"

static const struct hfi_sql_macro macros[] = {
    /* The lock's number is "holdfast" in ASCII. Tables that exist keep their schema, since new
     * ones in an earlier schema of the search_path would hide them. */
    {"begin_script",
     "BEGIN ISOLATION LEVEL READ COMMITTED;\n"
     "SELECT pg_advisory_xact_lock(7525352680829580148);\n"
     "SELECT set_config('search_path', CAST(CAST(relnamespace AS regnamespace) AS TEXT), true)\n"
     "    FROM pg_class WHERE oid = COALESCE(to_regclass('holdfast_buckets'),\n"
     "        to_regclass('holdfast_claims'), to_regclass('holdfast_records'));"},
    {"end_script", "COMMIT;"},
    {"end", ";"},
    {"name_type", "BYTEA"},
    {"id_type", "TEXT"},
    {"value_type", "BYTEA"},
    {"insert_new", "INSERT"},
    {"unless_present", " ON CONFLICT DO NOTHING"},
    {"separate_index",
     "CREATE INDEX IF NOT EXISTS holdfast_claims_expires ON holdfast_claims (expires);"},
    {"do", "LOOP"},
    {"done", "END LOOP"},
    {"return", "RETURN"},
    {"int", "INTEGER"},
    {"bigint", "BIGINT"},
    {"greatest", "GREATEST"},
    {"concat", "CONCAT"},
    {"for_update", "FOR UPDATE"},
    {"skip_locked", "FOR UPDATE SKIP LOCKED"},
    {"nowait", "NOWAIT"},
    {"begin", "BEGIN"},
    {"count_changed", "GET DIAGNOSTICS :changed = ROW_COUNT"},
    {"lease_clock", "{wall_clock}"},
    {"wall_clock", "CAST(date_part('epoch', clock_timestamp()) * 1000000 AS BIGINT)"},
    {"durable", "VAR TEXT :setting;\n"
                "IF current_setting('synchronous_commit') = 'off' THEN\n"
                "    :setting = set_config('synchronous_commit', 'on', true);\n"
                "END IF"},
    {"lazy", "VAR TEXT :setting;\n"
             ":setting = set_config('synchronous_commit', 'off', true)"},
    {"wake_granted", "PERFORM pg_notify('holdfast_' || SUBSTR(id, 1, 16), id || token)\n"
                     "            FROM holdfast_claims\n"
                     "            WHERE {this_name} AND token <= :last AND granted IS NULL"},
    {NULL, NULL},
};

static const char *type_of(const struct hfi_sql_variable *variable)
{
    return variable->type == HFI_SQL_NUMBER ? "BIGINT"
           : variable->type == HFI_SQL_TEXT ? "TEXT"
                                            : "BYTEA";
}

/* The tables have few live rows and many dead ones. That misleads the planner into scans, which
 * unlike plain use of an index never learn to skip the dead. */
static void define(const struct hfi_sql_routine *routine, struct hfi_sql_text *script)
{
    struct hfi_sql_program program;
    hfi_sql_translate(&program, routine, macros, false);
    hfi_sql_add(script, "CREATE OR REPLACE FUNCTION %s(", routine->name);
    for (size_t i = 0; i < program.count; i++) {
        const struct hfi_sql_variable *variable = &program.variables[i];
        if (variable->role != HFI_SQL_VAR)
            hfi_sql_add(script, "%s\n    %sv_%s %s", i ? "," : "",
                        variable->role == HFI_SQL_OUT ? "OUT " : "", variable->name,
                        type_of(variable));
    }
    hfi_sql_add(script, ")\nLANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off\n"
                        "SET plan_cache_mode = force_generic_plan SET lock_timeout = 10000\n"
                        "AS $$\nDECLARE\n");
    for (size_t i = 0; i < program.count; i++)
        if (program.variables[i].role == HFI_SQL_VAR)
            hfi_sql_add(script, "    v_%s %s;\n", program.variables[i].name,
                        type_of(&program.variables[i]));
    script->failed |= program.body.failed;
    hfi_sql_add(script, "BEGIN\n%sEND\n$$;\n", program.body.failed ? "" : program.body.data);
    free(program.body.data);
}

/* Reads a row that came as one value, such as "(1,ok,,5)", which the server makes with much less
 * work than columns. An OUT variable is a number or a word, so nothing is quoted. */
static hf_status split_record(const struct hfi_sql_result *whole, struct hfi_sql_result *result)
{
    const char *record =
        whole->rows == 1 && whole->columns == 1 ? hfi_sql_row(whole, 0)->data : NULL;
    if (!record || *record != '(')
        return hfi_sql_malformed();
    result->columns = 1;
    for (const char *comma = record; (comma = strchr(comma + 1, ','));)
        result->columns++;
    bool added = true;
    for (size_t i = 0; i < result->columns && added; i++)
        added = hfi_sql_result_add(result, HFI_SQL_NULL, NULL, 0); /* nobody reads the names */
    for (size_t i = 0; i < result->columns && added && *record; i++) {
        size_t size = strcspn(++record, ",)");
        added = hfi_sql_result_add(result, size ? HFI_SQL_TEXT : HFI_SQL_NULL, record, size);
        record += size;
    }
    return added ? HF_OK : hfi_no_memory();
}

/* The routines need each statement to see what was committed while they waited for their bucket.
 * Whatever the role's settings, the commit waits for a synchronous standby unless the routine says
 * otherwise, and the warning that it stopped waiting is sent. */
static hf_status call_routine(struct hfi_sql_connection *connection,
                              const struct hfi_sql_routine *routine,
                              const struct hfi_sql_value *values, size_t count,
                              struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_text text = {0};
    hfi_sql_add(&text,
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;SET LOCAL synchronous_commit = on;"
                "SET LOCAL client_min_messages = warning;SELECT %s",
                routine->name);
    hfi_sql_add_arguments(&text, values, count, (struct hfi_sql_hex){"E'\\\\x", "'"});
    if (connection->confirm_reads) /* locking the bucket has given the commit something to log */
        hfi_sql_add(&text, ";SELECT set_config('synchronous_commit', 'on', true)"
                           " WHERE current_setting('synchronous_standby_names') <> ''");
    hf_status status = hfi_sql_text_status(&text);
    struct hfi_sql_result whole = {0};
    if (status == HF_OK)
        status = hfi_postgres_query(connection, text.data, NULL, 0, &whole, call);
    if (status == HF_OK && (status = split_record(&whole, result)) != HF_OK)
        connection->fault = HFI_SQL_LOST;
    hfi_sql_result_free(&whole);
    free(text.data);
    return status;
}

static bool in_transaction(struct hfi_sql_connection *connection)
{
    return PQtransactionStatus(hfi_postgres_of(connection)) != PQTRANS_IDLE;
}

/* A SET would need a transaction around it to stay out of a pooler's other sessions. The
 * warning is the one that a commit was not confirmed. */
static void limit_wait(struct hfi_sql_text *statement, int64_t ms)
{
    hfi_sql_add(statement,
                " AND set_config('lock_timeout', '%" PRId64 "', true) IS NOT NULL"
                " AND set_config('client_min_messages', 'warning', true) IS NOT NULL",
                hfi_max(ms, 1));
}

static hf_status install(struct hfi_sql_connection *connection, const char *script,
                         const struct hfi_call *call)
{
    /* The tables may seem to be missing because the role has just lost a right. */
    hf_status status = hfi_postgres_check_session(connection, false, call);
    if (status == HF_OK)
        status = hfi_sql_query(connection, script, NULL, 0, NULL, call);
    hfi_sql_roll_back(connection);
    return status;
}

static const struct hfi_sql_dialect dialect = {
    .pool = {.connect = hfi_postgres_connect,
             .alive = hfi_postgres_alive,
             .drain = hfi_sql_drain,
             .close = hfi_postgres_close},
    .pool_limit = 4, /* a connection is a process on the server */
    .quote = '"',
    .macros = macros,
    .query = hfi_postgres_query,
    .call = call_routine,
    .read_reply = hfi_postgres_read_reply,
    .in_transaction = in_transaction,
    .limit_wait = limit_wait,
    .define = define,
    .install = install,
    .diagnose = hfi_postgres_diagnose,
    .listen = hfi_postgres_listen,
};

static hf_status open_store(struct hfi_store *store, struct hfi_url *url)
{
    struct hfi_postgres *postgres = (struct hfi_postgres *)store;
    hf_status status = hfi_postgres_configure(postgres, url);
    return status == HF_OK ? hfi_sql_open(&postgres->sql, &dialect) : status;
}

HFI_API const struct hfi_driver hfi_driver_postgres = {HF_VERSION, sizeof(struct hfi_postgres),
                                                       open_store};
