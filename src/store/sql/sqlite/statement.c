/* Plain statements, and what SQLite's errors mean. */
#include <errno.h>
#include <stdlib.h>

#include "base/fork_gate.h"
#include "store/sql/sqlite/sqlite.h"

static enum hfi_sql_fault fault_of(int code, int system_error, const char *message)
{
    switch (code & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        return HFI_SQL_RETRY;
    case SQLITE_NOMEM:
        return HFI_SQL_NO_MEMORY;
    case SQLITE_READONLY:
    case SQLITE_PERM:
        return HFI_SQL_DENIED;
    case SQLITE_CANTOPEN:
        if (system_error == EACCES || system_error == EPERM || system_error == EROFS)
            return HFI_SQL_DENIED;
        return HFI_SQL_UNSENT;
    case SQLITE_FULL:
        return HFI_SQL_AILING;
    case SQLITE_IOERR:
        if (code == SQLITE_IOERR_NOMEM)
            return HFI_SQL_NO_MEMORY;
        return code == SQLITE_IOERR_WRITE ? HFI_SQL_AILING : HFI_SQL_LOST;
    default:
        return strstr(message, "no such table") == message    ? HFI_SQL_NO_TABLE
               : strstr(message, "no such column") == message ? HFI_SQL_NO_COLUMN
                                                              : HFI_SQL_REFUSED;
    }
}

hf_status hfi_sqlite_fail(struct hfi_sqlite_connection *connection, int code)
{
    if (connection->files && connection->files->stale)
        return hfi_sql_fail(&connection->base, HFI_SQL_UNSENT, connection->files->stale);
    sqlite3 *db = connection->db;
    const char *message = sqlite3_errcode(db) == code ? sqlite3_errmsg(db) : sqlite3_errstr(code);
    int system_error = sqlite3_system_errno(db);
    enum hfi_sql_fault fault = fault_of(code, system_error, message);

    /* The caller's transaction can wait for the lock only if it has not read yet. Otherwise the
     * writer will outdate its snapshot, or is waiting for it to end. */
    if (fault == HFI_SQL_RETRY && connection->base.borrowed &&
        sqlite3_extended_errcode(db) != SQLITE_BUSY_SNAPSHOT &&
        sqlite3_txn_state(db, NULL) != SQLITE_TXN_READ)
        fault = HFI_SQL_LOCK_TIMEOUT;
    const struct hfi_call *call = connection->turn.call;
    if (fault == HFI_SQL_RETRY && call && hfi_call_check(call) != HF_OK) {
        hfi_sql_fail(&connection->base, HFI_SQL_LOCK_TIMEOUT,
                     "timed out while another connection was writing to the file");
        return hfi_call_cancelled(call) ? hfi_call_check(call) : HF_UNAVAILABLE;
    }
    hf_status status = hfi_sql_fail(&connection->base, fault, message);
    /* Only a path that leads nowhere says that the URL may be wrong. */
    if ((code & 0xff) == SQLITE_IOERR || system_error == ENOSPC || system_error == EDQUOT)
        hfi_reached(&connection->base.sql->store);
    errno = system_error;
    if (code == SQLITE_READONLY_DIRECTORY)
        hfi_set_error("the file's folder is read-only, and SQLite keeps its log there");
    else if (errno && ((code & 0xff) == SQLITE_IOERR || (code & 0xff) == SQLITE_CANTOPEN))
        hfi_set_error("%s: %m", message);
    return status;
}

hf_status hfi_sqlite_enter(struct hfi_sqlite_connection *connection)
{
    /* A new transaction has the paths checked when it takes the write lock. */
    if (!hfi_sqlite_unpark(connection->files) || !hfi_sqlite_undamaged(connection->files) ||
        (!sqlite3_get_autocommit(connection->db) && !hfi_sqlite_in_place(connection->files)))
        return hfi_sqlite_fail(connection, SQLITE_IOERR);
    /* A newcomer would read the file, so a cached page must not speak for it. */
    if (connection->files->cache_outdated)
        sqlite3_db_release_memory(connection->db);
    connection->files->cache_outdated = false;
    return HF_OK;
}

hf_status hfi_sqlite_leave(struct hfi_sqlite_connection *connection, hf_status status)
{
    if (connection->base.fault == HFI_SQL_UNSENT || hfi_sqlite_intact(connection->files))
        return status;
    return hfi_sql_fail(&connection->base, HFI_SQL_LOST, connection->files->stale);
}

int hfi_sqlite_bind(sqlite3_stmt *statement, int index, const struct hfi_sql_value *value)
{
    const char *data = value->data ? value->data : "";
    switch (value->type) {
    case HFI_SQL_NUMBER:
        return sqlite3_bind_int64(statement, index, value->number);
    case HFI_SQL_TEXT:
        return sqlite3_bind_text64(statement, index, data, value->size, SQLITE_STATIC, SQLITE_UTF8);
    case HFI_SQL_BYTES:
        return sqlite3_bind_blob64(statement, index, data, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

size_t hfi_sqlite_parameter(sqlite3_stmt *statement, int index)
{
    const char *name = sqlite3_bind_parameter_name(statement, index);
    return name ? strtoul(name + 1, NULL, 10) - 1 : SIZE_MAX;
}

int hfi_sqlite_add_cell(struct hfi_sql_result *result, sqlite3_value *value)
{
    int type = value ? sqlite3_value_type(value) : SQLITE_NULL;
    if (type == SQLITE_NULL)
        return hfi_sql_result_add(result, HFI_SQL_NULL, NULL, 0) ? SQLITE_OK : SQLITE_NOMEM;
    bool blob = type == SQLITE_BLOB;
    const void *data = blob ? sqlite3_value_blob(value) : sqlite3_value_text(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    bool added = (data || (blob && size == 0)) &&
                 hfi_sql_result_add(result, blob ? HFI_SQL_BYTES : HFI_SQL_TEXT, data, size);
    return added ? SQLITE_OK : SQLITE_NOMEM;
}

static int read_rows(sqlite3_stmt *statement, struct hfi_sql_result *result)
{
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return code;
    /* Only now, since a change of schema shows at the first step. */
    int columns = sqlite3_column_count(statement);
    result->columns = (size_t)columns;
    for (int i = 0; i < columns; i++) {
        const char *name = sqlite3_column_name(statement, i);
        if (!name || !hfi_sql_result_add(result, HFI_SQL_TEXT, name, strlen(name)))
            return SQLITE_NOMEM;
    }
    for (; code == SQLITE_ROW; code = sqlite3_step(statement))
        for (int i = 0; i < columns; i++)
            if (hfi_sqlite_add_cell(result, sqlite3_column_value(statement, i)) != SQLITE_OK)
                return SQLITE_NOMEM;
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

/* The caller finalizes the statement, even after a failure. */
static int prepare(sqlite3 *db, const char *text, const struct hfi_sql_value *values, size_t count,
                   sqlite3_stmt **statement)
{
    int code = sqlite3_prepare_v2(db, text, -1, statement, NULL);
    for (int i = 1; code == SQLITE_OK && i <= sqlite3_bind_parameter_count(*statement); i++) {
        size_t at = hfi_sqlite_parameter(*statement, i);
        code = at < count ? hfi_sqlite_bind(*statement, i, &values[at]) : SQLITE_RANGE;
    }
    return code;
}

static hf_status finish(struct hfi_sqlite_connection *connection, sqlite3_stmt *statement, int code,
                        struct hfi_sql_result *result)
{
    if (code == SQLITE_OK)
        code = read_rows(statement, result);
    result->affected = sqlite3_stmt_readonly(statement) ? 0 : sqlite3_changes(connection->db);
    hf_status status = code == SQLITE_OK ? HF_OK : hfi_sqlite_fail(connection, code);
    sqlite3_finalize(statement);
    return status;
}

static hf_status query(struct hfi_sql_connection *base, const char *text,
                       const struct hfi_sql_value *values, size_t count,
                       struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sqlite_connection *connection = (struct hfi_sqlite_connection *)base;
    sqlite3_stmt *statement;
    if (base->borrowed) { /* its files and its waits are its owner's business */
        int code = prepare(connection->db, text, values, count, &statement);
        return finish(connection, statement, code, result);
    }
    hf_status status = hfi_sqlite_enter(connection);
    if (status != HF_OK)
        return status;
    hfi_sqlite_turn_begin(&connection->turn, false, call);
    int code = prepare(connection->db, text, values, count, &statement);
    if (code == SQLITE_OK) {
        bool writes = !sqlite3_stmt_readonly(statement);
        hfi_sqlite_turn_begin(&connection->turn, writes && sqlite3_get_autocommit(connection->db),
                              call);
    }
    status = finish(connection, statement, code, result);
    hfi_sqlite_turn_end(&connection->turn);
    return hfi_sqlite_leave(connection, status);
}

hf_status hfi_sqlite_query(struct hfi_sql_connection *base, const char *text,
                           const struct hfi_sql_value *values, size_t count,
                           struct hfi_sql_result *result, const struct hfi_call *call)
{
    hfi_hold_forks();
    hf_status status = query(base, text, values, count, result, call);
    hfi_allow_forks();
    return status;
}

static hf_status run_script(struct hfi_sql_connection *base, const char *script,
                            const struct hfi_call *call)
{
    struct hfi_sqlite_connection *connection = (struct hfi_sqlite_connection *)base;
    hf_status status = hfi_sqlite_enter(connection);
    if (status != HF_OK)
        return status;
    hfi_sqlite_turn_begin(&connection->turn, false, call);
    int code = sqlite3_exec(connection->db, script, NULL, NULL, NULL);
    status = code == SQLITE_OK ? HF_OK : hfi_sqlite_fail(connection, code);
    if (!sqlite3_get_autocommit(connection->db))
        sqlite3_exec(connection->db, "ROLLBACK", NULL, NULL, NULL);
    hfi_sqlite_turn_end(&connection->turn);
    return hfi_sqlite_leave(connection, status);
}

hf_status hfi_sqlite_script(struct hfi_sql_connection *base, const char *script,
                            const struct hfi_call *call)
{
    hfi_hold_forks();
    hf_status status = run_script(base, script, call);
    hfi_allow_forks();
    return status;
}
