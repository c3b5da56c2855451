/* MySQL's dialect, in which a routine is a stored procedure. */
#include <inttypes.h>
#include <mysqld_error.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/sql/mysql/mysql.h"
#include "store/sql/store.h"

/* Ends each statement of the script. The DELIMITER lines are for the mysql command alone. */
#define END "$$"

/* For an administrator, on MariaDB. A client leaves it out, since it takes another privilege. */
#define OR_REPLACE "/*M! OR REPLACE */"

/* The name of the user lock that is held while the script runs. */
#define INSTALLING "LEFT(CONCAT('holdfast.', DATABASE()), 64)"

static const char running_source[] =
#include "processlist.sql.inc"
    ;
static const char load_source[] =
#include "threads.sql.inc"
    ;
static const char lock_claim_source[] =
#include "lock_claim.sql.inc"
    ;

/* MariaDB can answer a KILL QUERY that strikes while it plans a statement with "no rows" in place
 * of an error, and go on with the routine. That happens to a DELETE from one table, and to a SELECT
 * of a range with a LIMIT unless the statement then scans something. So wherever a missed row would
 * matter, a DELETE has the form for several tables, and such a SELECT is in a SET, in a derived
 * table, or in a query that scans for its one row. For subqueries outside a routine, on both
 * servers, see hfi_sql_check_not_killed(). */
static const struct hfi_sql_macro macros[] = {
    {"begin_script", "DELIMITER " END "\n"
                     "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'" END},
    {"end_script", "DELIMITER ;"},
    {"end", END},
    {"name_type", "VARBINARY(255)"},
    {"id_type", "VARBINARY(32)"},
    {"value_type", "MEDIUMBLOB"},
    {"table_options", " ENGINE = InnoDB"},
    {"record_options", " ENGINE = InnoDB"},
    {"insert_new", "INSERT IGNORE"},
    /* Without this a row that is present gets a shared lock, and two who have one deadlock. */
    {"lock_if_present", " ON DUPLICATE KEY UPDATE name = name"},
    {"inline_index", ",\n    INDEX holdfast_claims_expires (expires)"},
    {"let", "SET"},
    {"do", "DO"},
    {"done", "END WHILE"},
    {"return", "LEAVE steps"},
    {"int", "SIGNED"},
    {"bigint", "SIGNED"},
    {"greatest", "GREATEST"},
    {"concat", "CONCAT"},
    {"for_update", "FOR UPDATE"},
    {"skip_locked", "FOR UPDATE SKIP LOCKED"},
    {"nowait", "NOWAIT"},
    {"begin", "START TRANSACTION"},
    {"lazy", "DO 0"}, /* every commit is flushed, but a block may not be empty */
    {"count_changed", "SET :changed = ROW_COUNT()"},
    {"lease_clock", "{wall_clock}"},
    {"wall_clock", "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"},
    {"first_bucket", "bucket < 1"},
    {"not_killed", "(SELECT 1 FROM holdfast_buckets WHERE bucket = 0)"},
    {"from_one_row", " FROM holdfast_buckets WHERE {first_bucket}"},
    {"find_any", "SELECT MAX(token) INTO :claims FROM holdfast_claims WHERE {this_name}"},
    /* For tasks/. */
    {"delete_tasks", "DELETE holdfast_tasks"},
    {"task_number_type", "BIGINT NOT NULL AUTO_INCREMENT"},
    {"task_path_type", "VARBINARY(767)"},
    /* A duplicate in any other unique index would lock the gap beside it. */
    {"task_keys", "PRIMARY KEY (path),\n"
                  "    INDEX holdfast_tasks_number (number),\n"
                  "    INDEX holdfast_tasks_order (space, queue, state, due, number),\n"
                  "    INDEX holdfast_tasks_claim (claim)"},
    {"task_options", " ENGINE = InnoDB ROW_FORMAT = DYNAMIC"},
    {"task_client_keys", ",\n    INDEX holdfast_task_clients_expires (expires)"},
    {"tasks_in_order", "holdfast_tasks FORCE INDEX (holdfast_tasks_order)"},
    /* A search of a range also locks the first row after it, which may be another queue's. */
    {"from_lowest", ""},
    {"lock_claim", lock_claim_source},
    {"plain_clock", "{wall_clock}"},
    {"task_home", "CAST(CONCAT_WS(' ', @@hostname, @@port, @@datadir, DATABASE()) AS BINARY)"},
    {NULL, NULL},
};

/* Text is binary too, so that no collation bears on a comparison. */
static const char *type_of(const struct hfi_sql_variable *variable)
{
    return variable->type == HFI_SQL_NUMBER ? "BIGINT" : "MEDIUMBLOB";
}

/* Adds a routine's body, with each DELETE in the form for several tables: see `macros`. */
static void add_body(struct hfi_sql_text *script, const char *body)
{
    static const char verb[] = "DELETE FROM ";
    for (const char *found; (found = strstr(body, verb)); body = found + strlen(verb)) {
        const char *table = found + strlen(verb);
        hfi_sql_add(script, "%.*sDELETE %.*s FROM ", (int)(found - body), body,
                    (int)strcspn(table, " \n"), table);
    }
    hfi_sql_add(script, "%s", body);
}

static void define(const struct hfi_sql_routine *routine, struct hfi_sql_text *script)
{
    struct hfi_sql_program program;
    hfi_sql_translate(&program, routine, macros, false);
    const struct hfi_sql_variable *variables = program.variables;
    hfi_sql_add(script, "CREATE " OR_REPLACE " PROCEDURE /*!80029 IF NOT EXISTS */ %s(",
                routine->name);
    size_t i = 0;
    for (; variables[i].role == HFI_SQL_IN; i++)
        hfi_sql_add(script, "%s\n    v_%s %s", i ? "," : "", variables[i].name,
                    type_of(&variables[i]));
    hfi_sql_add(script, ")\nSQL SECURITY INVOKER\nBEGIN\n");
    for (; i < program.count; i++)
        hfi_sql_add(script, "DECLARE v_%s %s;\n", variables[i].name, type_of(&variables[i]));
    script->failed |= program.body.failed;
    const char *body = program.body.failed ? "" : program.body.data;
    /* For lock_claim.sql. A commit or a rollback does not give up a user lock. */
    const char *unlock =
        strstr(body, "v_user_lock")
            ? " IF v_user_lock IS NOT NULL THEN DO RELEASE_LOCK(v_user_lock); END IF;"
            : "";
    hfi_sql_add(script,
                "DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK;%s RESIGNAL; END;\n"
                "IF " HFI_MYSQL_READ_ONLY " THEN\n"
                "    SIGNAL SQLSTATE 'HY000'\n"
                "        SET MYSQL_ERRNO = 1290, MESSAGE_TEXT = 'the server is read-only';\n"
                "END IF;\n"
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;\n"
                "START TRANSACTION;\n"
                "steps: BEGIN\n",
                unlock);
    add_body(script, body);
    hfi_sql_add(script, "END steps;\nCOMMIT;%s\n", unlock);
    const char *before = "SELECT";
    for (i = 0; i < program.count; i++) {
        if (variables[i].role == HFI_SQL_OUT) {
            hfi_sql_add(script, "%s v_%s", before, variables[i].name);
            before = ",";
        }
    }
    hfi_sql_add(script, ";\nEND" END "\n");
    free(program.body.data);
}

static hf_status call_routine(struct hfi_sql_connection *connection,
                              const struct hfi_sql_routine *routine,
                              const struct hfi_sql_value *values, size_t count,
                              struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_text text = {0};
    hfi_sql_add(&text, "CALL %s", routine->name);
    hfi_sql_add_arguments(&text, connection->sql, values, count);
    hf_status status = hfi_sql_text_status(&text);
    bool confirmed = ((struct hfi_mysql_connection *)connection)->semi_synchronous &&
                     !hfi_sql_is_release(routine);
    if (status == HF_OK)
        status = confirmed ? hfi_mysql_call_confirmed(connection, &text, result, call)
                           : hfi_mysql_query(connection, text.data, NULL, 0, result, call);
    /* The procedure goes on after its commit, so a server's time limit proves no rollback. */
    if (connection->fault == HFI_SQL_LOCK_TIMEOUT &&
        !((struct hfi_mysql_connection *)connection)->met_table_lock)
        connection->fault = HFI_SQL_LOST;
    free(text.data);
    return status;
}

static bool in_transaction(struct hfi_sql_connection *connection)
{
    unsigned state = 0;
    mariadb_get_infov(((struct hfi_mysql_connection *)connection)->db,
                      MARIADB_CONNECTION_SERVER_STATUS, &state);
    /* With autocommit off, the next statement starts one. */
    return (state & SERVER_STATUS_IN_TRANS) ||
           (connection->borrowed && !(state & SERVER_STATUS_AUTOCOMMIT));
}

/* DDL is not transactional here, but each statement can be repeated, and routines come last. */
static hf_status run_script(struct hfi_sql_connection *connection, const char *script,
                            const struct hfi_call *call)
{
    hf_status status = HF_OK;
    const char *start = strstr(script, END) + strlen(END);
    for (const char *end; status == HF_OK && (end = strstr(start, END));
         start = end + strlen(END)) {
        char *statement = strndup(start, (size_t)(end - start));
        char *or_replace = statement ? strstr(statement, OR_REPLACE) : NULL;
        if (or_replace)
            memset(or_replace, ' ', strlen(OR_REPLACE));
        status =
            statement ? hfi_sql_query(connection, statement, NULL, 0, NULL, call) : hfi_no_memory();
        free(statement);
        /* Only MySQL, from 8.0.29, reads the IF NOT EXISTS of a procedure. */
        if (mysql_errno(((struct hfi_mysql_connection *)connection)->db) == ER_SP_ALREADY_EXISTS)
            status = HF_OK;
    }
    return status;
}

/* A crowd that all ran the script would take many seconds. So whoever finds another at work waits
 * for up to half of its time, in whole seconds, and then looks again. It goes ahead only if the
 * other's session is idle, as a frozen client's is, or is another user's and cannot be seen. */
static hf_status install(struct hfi_sql_connection *connection, const char *script,
                         const struct hfi_call *call)
{
    char statement[1024];
    snprintf(statement, sizeof statement,
             "SELECT CASE WHEN GET_LOCK(" INSTALLING ", 0) THEN 0"
             " WHEN GET_LOCK(" INSTALLING ", %" PRId64 ") THEN RELEASE_LOCK(" INSTALLING ")"
             " ELSE EXISTS (SELECT 1 FROM information_schema.processlist"
             " WHERE id = IS_USED_LOCK(" INSTALLING ") AND (command <> 'Sleep' OR time < 2))"
             " OR IS_FREE_LOCK(" INSTALLING ") END",
             hfi_max(call->deadline - hfi_now(), 0) / (2000 * HFI_MS));
    struct hfi_sql_result waited;
    hf_status status = hfi_sql_query(connection, statement, NULL, 0, &waited, call);
    bool look_again = waited.rows == 1 && hfi_sql_cell_number(hfi_sql_row(&waited, 0), 0) == 1;
    hfi_sql_result_free(&waited);
    if (look_again)
        return hfi_sql_fail(connection, HFI_SQL_RETRY, "another client was creating it");
    if (status != HF_OK)
        return status;
    status = run_script(connection, script, call);
    hfi_sql_tidy(connection, "DO RELEASE_LOCK(" INSTALLING ")");
    return status;
}

static void close_store(struct hfi_sql *sql)
{
    pthread_mutex_destroy(&((struct hfi_mysql *)sql)->watch.mutex);
}

static const struct hfi_sql_dialect dialect = {
    .driver = HF_DRIVER_MYSQL,
    .connection_size = sizeof(struct hfi_mysql_connection),
    .pool = {.connect = hfi_mysql_connect,
             .alive = hfi_mysql_alive,
             .drain = hfi_sql_drain,
             .close = hfi_mysql_close},
    .pool_limit = 4,
    .batches_at_once = 4,
    .locks_rows = true,
    .hex = {"x'", "'"},
    .quote = '`',
    .macros = macros,
    .running_sessions = running_source,
    .load = load_source,
    .why_locked = "holdfast's tables are locked, as by LOCK TABLES, FLUSH TABLES WITH READ LOCK or "
                  "a dump without --single-transaction",
    .query = hfi_mysql_query,
    .call = call_routine,
    .read_reply = hfi_mysql_read_reply,
    .confirm = hfi_mysql_confirm,
    .in_transaction = in_transaction,
    .borrow = hfi_mysql_borrow,
    .rows = &hfi_mysql_rows,
    .peers = &hfi_mysql_peers,
    .define = define,
    .install = install,
    .diagnose = hfi_mysql_diagnose,
    .listen = hfi_mysql_listen,
    .watch = hfi_mysql_watch,
    .close = close_store,
};

static hf_status open_store(struct hfi_store *store, struct hfi_url *url)
{
    struct hfi_mysql *mysql = (struct hfi_mysql *)store;
    if (!url)
        return hfi_sql_open_bare(&mysql->sql, &dialect);
    hf_status status = hfi_mysql_configure(mysql, url);
    if (status == HF_OK)
        status = hfi_sql_open(&mysql->sql, &dialect, url);
    if (status != HF_OK)
        return status;
    pthread_mutex_init(&mysql->watch.mutex, NULL);
    if (!mysql->sql.peer)
        mysql->sql.ops.release = hfi_mysql_release;
    return HF_OK;
}

HFI_API const struct hfi_driver hfi_driver_mysql = {HF_VERSION, sizeof(struct hfi_mysql),
                                                    open_store};
