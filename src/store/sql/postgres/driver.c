/* PostgreSQL's dialect, in which a routine is a PL/pgSQL function. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/postgres/postgres.h"
#include "store/sql/store.h"

/* The advisory lock that is held while the script runs: "holdfast" in ASCII. */
#define INSTALLING "7525352680829580148"

static const char running_source[] =
#include "running.sql.inc"
    ;
static const char load_source[] =
#include "load.sql.inc"
    ;

static const struct hfi_sql_macro macros[] = {
    /* Tables that exist keep their schema, since new ones in an earlier schema of the search_path
     * would hide them. */
    {"begin_script",
     "BEGIN ISOLATION LEVEL READ COMMITTED;\n"
     "SELECT pg_advisory_xact_lock(" INSTALLING ");\n"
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
    /* The planner's settings are those of the routines: see define(). A query that only
     * tries row locks has nothing to flush. */
    {"begin_read", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;SET LOCAL jit = off;"
                   "SET LOCAL enable_seqscan = off;SET LOCAL enable_bitmapscan = off;"
                   "SET LOCAL synchronous_commit = off;"},
    {"count_changed", "GET DIAGNOSTICS :changed = ROW_COUNT"},
    {"lease_clock", "{wall_clock}"},
    {"wall_clock", "CAST(date_part('epoch', clock_timestamp()) * 1000000 AS BIGINT)"},
    {"durable", "VAR TEXT :setting;\n"
                "IF current_setting('synchronous_commit') = 'off' THEN\n"
                "    :setting = set_config('synchronous_commit', 'on', true);\n"
                "END IF"},
    {"lazy", "VAR TEXT :setting;\n"
             ":setting = set_config('synchronous_commit', 'off', true)"},
    {"skip_replicas", "PERFORM set_config('synchronous_commit', 'local', true)"},
    {"gives_bytes", "PERFORM set_config('bytea_output', 'hex', true)"},
    {"wake_granted", "PERFORM pg_notify('holdfast_' || SUBSTR(id, 1, 16), id || token)\n"
                     "            FROM holdfast_claims\n"
                     "            WHERE {queue} AND token <= :last AND granted IS NULL"},
    /* An open snapshot keeps every version of the row. The newest tends to be last in the index. */
    {"this_bucket", "bucket BETWEEN :bucket AND :bucket ORDER BY bucket DESC LIMIT 1"},
    {"locked_bucket", "ctid = (SELECT ctid FROM holdfast_buckets WHERE {this_bucket})"},
    {NULL, NULL},
};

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
                        hfi_postgres_type(variable->type));
    }
    hfi_sql_add(script, ")\nLANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off\n"
                        "SET plan_cache_mode = force_generic_plan SET lock_timeout = 10000\n"
                        "AS $$\nDECLARE\n");
    for (size_t i = 0; i < program.count; i++)
        if (program.variables[i].role == HFI_SQL_VAR)
            hfi_sql_add(script, "    v_%s %s;\n", program.variables[i].name,
                        hfi_postgres_type(program.variables[i].type));
    script->failed |= program.body.failed;
    hfi_sql_add(script, "BEGIN\n%sEND\n$$;\n", program.body.failed ? "" : program.body.data);
    free(program.body.data);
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

/* A crowd that all ran the script would take many seconds, so whoever finds another at work waits
 * and then looks again. The lock ends with the statement. */
static hf_status defer_to_installer(struct hfi_sql_connection *connection,
                                    const struct hfi_call *call)
{
    struct hfi_sql_result waited;
    hf_status status = hfi_sql_query(connection,
                                     "SELECT pg_advisory_xact_lock_shared(" INSTALLING ")"
                                     " WHERE NOT pg_try_advisory_xact_lock_shared(" INSTALLING ")",
                                     NULL, 0, &waited, call);
    bool look_again = waited.rows > 0;
    hfi_sql_result_free(&waited);
    return look_again ? hfi_sql_fail(connection, HFI_SQL_RETRY, "another client was creating it")
                      : status;
}

static hf_status install(struct hfi_sql_connection *connection, const char *script,
                         const struct hfi_call *call)
{
    /* The tables may seem to be missing because the role has just lost a right. */
    hf_status status = hfi_postgres_check_session(connection, false, call);
    if (status == HF_OK)
        status = defer_to_installer(connection, call);
    if (status == HF_OK)
        status = hfi_sql_query(connection, script, NULL, 0, NULL, call);
    hfi_sql_roll_back(connection);
    return status;
}

static const struct hfi_sql_dialect dialect = {
    .driver = HF_DRIVER_POSTGRES,
    .connection_size = sizeof(struct hfi_postgres_connection),
    .pool = {.connect = hfi_postgres_connect,
             .alive = hfi_postgres_alive,
             .drain = hfi_sql_drain,
             .close = hfi_postgres_close},
    .pool_limit = 4, /* a connection is a process on the server */
    .batches_at_once = 4,
    .locks_rows = true,
    .hex = {"E'\\\\x", "'"},
    .quote = '"',
    .macros = macros,
    .running_sessions = running_source,
    .load = load_source,
    .why_locked = "another transaction may have locked holdfast's tables or their rows",
    .query = hfi_postgres_query,
    .call = hfi_postgres_call,
    .call_many = hfi_postgres_call_many,
    .read_reply = hfi_postgres_read_reply,
    .in_transaction = in_transaction,
    .borrow = hfi_postgres_borrow,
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
