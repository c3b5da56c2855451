/* Running statements: as text, or prepared if they have values. */
#include <mysqld_error.h>
#include <poll.h>
#include <stdlib.h>

#include "store/sql/mysql/mysql.h"

enum { BINARY_CHARSET = 63, LONGEST_NUMBER = 400 };
enum { LONGEST_PAUSE_MS = 250 };

static bool add_names(struct hfi_sql_result *result, MYSQL_RES *shape)
{
    result->columns = mysql_num_fields(shape);
    const MYSQL_FIELD *fields = mysql_fetch_fields(shape);
    bool added = true;
    for (size_t i = 0; i < result->columns && added; i++)
        added = hfi_sql_result_add(result, HFI_SQL_TEXT, fields[i].name, strlen(fields[i].name));
    return added;
}

/* `data` is NULL for a NULL. */
static bool add_cell(struct hfi_sql_result *result, const MYSQL_FIELD *field, const char *data,
                     size_t size)
{
    bool binary = field->charsetnr == BINARY_CHARSET &&
                  (field->type >= MYSQL_TYPE_TINY_BLOB || field->type == MYSQL_TYPE_BIT);
    enum hfi_sql_type type = binary ? HFI_SQL_BYTES : HFI_SQL_TEXT;
    return hfi_sql_result_add(result, data ? type : HFI_SQL_NULL, data, size);
}

static bool add_text_rows(struct hfi_sql_result *result, MYSQL_RES *rows)
{
    bool added = add_names(result, rows);
    for (MYSQL_ROW row; added && (row = mysql_fetch_row(rows));)
        for (size_t i = 0; i < result->columns && added; i++)
            added = add_cell(result, &mysql_fetch_fields(rows)[i], row[i],
                             mysql_fetch_lengths(rows)[i]);
    return added;
}

/* A CALL gives its rows, and then its status as a result without any. `next`, which may be NULL,
 * takes the second set of rows. */
static hf_status read_results(const struct hfi_mysql_io *io, struct hfi_sql_result *result,
                              struct hfi_sql_result *next)
{
    MYSQL *db = io->connection->db;
    for (bool failed = mysql_read_query_result(db); !failed; failed = mysql_next_result(db) != 0) {
        MYSQL_RES *rows = mysql_store_result(db);
        if (!rows && mysql_errno(db) != 0) /* a lost connection has no field count to go by */
            break;
        if (!rows && result->columns == 0)
            result->affected = (int64_t)mysql_affected_rows(db);
        struct hfi_sql_result *into = next && result->columns > 0 ? next : result;
        bool added = !rows || into->columns > 0 || add_text_rows(into, rows);
        mysql_free_result(rows);
        if (!added)
            return hfi_sql_lose_reply(&io->connection->base);
        if (!mysql_more_results(db))
            return HF_OK;
    }
    return hfi_mysql_fail(io, mysql_errno(db), mysql_error(db));
}

/* It waits for the reply outside the library, so that giving up leaves the connection open. */
static hf_status run_text(const struct hfi_mysql_io *io, const char *text,
                          struct hfi_sql_result *result, struct hfi_sql_result *next)
{
    struct hfi_sql_connection *base = &io->connection->base;
    MYSQL *db = io->connection->db;
    if (mysql_send_query(db, text, strlen(text)) != 0)
        return hfi_mysql_fail(io, mysql_errno(db), mysql_error(db));
    hf_status status =
        base->borrowed ? HF_OK : hfi_sql_wait(base, mysql_get_socket(db), POLLIN, io->call);
    if (status == HF_OK)
        return read_results(io, result, next);
    base->fault = HFI_SQL_LOST;
    return status;
}

static MYSQL_BIND binding_of(const struct hfi_sql_value *value)
{
    if (value->type == HFI_SQL_NULL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    if (value->type == HFI_SQL_NUMBER)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = (void *)&value->number};
    return (MYSQL_BIND){.buffer_type =
                            value->type == HFI_SQL_BYTES ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING,
                        .buffer = (void *)(value->size > 0 ? value->data : ""),
                        .buffer_length = value->size};
}

/* Turns each $N outside a quoted name into '?', and lists the values in that order. */
static void translate(const char *statement, const struct hfi_sql_value *values,
                      struct hfi_sql_text *text, struct hfi_sql_text *bindings)
{
    for (bool quoted = false; *statement;) {
        if (*statement == '$' && !quoted) {
            char *end;
            MYSQL_BIND binding = binding_of(&values[strtoul(statement + 1, &end, 10) - 1]);
            hfi_sql_add_bytes(bindings, &binding, sizeof binding);
            hfi_sql_add_bytes(text, "?", 1);
            statement = end;
        } else {
            quoted ^= *statement == '`';
            hfi_sql_add_bytes(text, statement++, 1);
        }
    }
}

static bool add_bound_rows(struct hfi_sql_result *result, MYSQL_STMT *prepared, MYSQL_RES *shape)
{
    const MYSQL_FIELD *fields = mysql_fetch_fields(shape);
    size_t count = mysql_num_fields(shape);
    MYSQL_BIND *cells = calloc(count, sizeof *cells);
    bool added = cells && add_names(result, shape);
    for (size_t i = 0; i < count && added; i++) {
        cells[i].buffer_type = MYSQL_TYPE_STRING;
        cells[i].buffer_length = fields[i].max_length + LONGEST_NUMBER;
        cells[i].length = &cells[i].length_value;
        cells[i].is_null = &cells[i].is_null_value;
        added = (cells[i].buffer = malloc(cells[i].buffer_length)) != NULL;
    }
    added = added && mysql_stmt_bind_result(prepared, cells) == 0;
    for (int outcome; added && (outcome = mysql_stmt_fetch(prepared)) != MYSQL_NO_DATA;)
        for (size_t i = 0; i < count && added; i++)
            added = outcome == 0 &&
                    add_cell(result, &fields[i], cells[i].is_null_value ? NULL : cells[i].buffer,
                             cells[i].length_value);
    for (size_t i = 0; cells && i < count; i++)
        free(cells[i].buffer);
    free(cells);
    return added;
}

/* The caller's own connection may count only the rows that changed. But the server's summary of an
 * UPDATE starts with the number that matched, in every language. */
static int64_t count_matched(MYSQL *db, MYSQL_STMT *prepared, const char *text)
{
    if (strncmp(text, "/*", 2) == 0)
        text = strstr(text, "*/ ") + strlen("*/ ");
    const char *summary = strncmp(text, "UPDATE", strlen("UPDATE")) == 0 ? mysql_info(db) : NULL;
    const char *number = summary ? strpbrk(summary, "0123456789") : NULL;
    return number ? strtoll(number, NULL, 10) : (int64_t)mysql_stmt_affected_rows(prepared);
}

static hf_status execute(const struct hfi_mysql_io *io, MYSQL_STMT *prepared, const char *text,
                         MYSQL_BIND *bindings, struct hfi_sql_result *result)
{
    struct hfi_sql_connection *base = &io->connection->base;
    if (mysql_stmt_prepare(prepared, text, strlen(text)) != 0) {
        hf_status status =
            hfi_mysql_fail(io, mysql_stmt_errno(prepared), mysql_stmt_error(prepared));
        if (base->fault == HFI_SQL_LOST)
            base->fault = HFI_SQL_UNSENT;
        return status;
    }
    hfi_count_round_trip(&base->sql->store);
    mysql_stmt_attr_set(prepared, STMT_ATTR_UPDATE_MAX_LENGTH, &(my_bool){true});
    if (mysql_stmt_bind_param(prepared, bindings) != 0 || mysql_stmt_execute(prepared) != 0 ||
        (mysql_stmt_field_count(prepared) > 0 && mysql_stmt_store_result(prepared) != 0))
        return hfi_mysql_fail(io, mysql_stmt_errno(prepared), mysql_stmt_error(prepared));
    if (mysql_stmt_field_count(prepared) == 0) {
        result->affected = count_matched(io->connection->db, prepared, text);
        return HF_OK;
    }
    MYSQL_RES *shape = mysql_stmt_result_metadata(prepared);
    bool added = shape && add_bound_rows(result, prepared, shape);
    mysql_free_result(shape);
    return added ? HF_OK : hfi_sql_lose_reply(&io->connection->base);
}

/* Fails if the last statement gave the warning with this code. */
static hf_status refuse_warning(const struct hfi_mysql_io *io, int64_t code)
{
    enum { LEVEL, CODE, MESSAGE, COLUMNS };
    struct hfi_sql_result warnings = {0};
    hf_status status = run_text(io, "SHOW WARNINGS", &warnings, NULL);
    for (size_t i = 0; status == HF_OK && warnings.columns == COLUMNS && i < warnings.rows; i++) {
        const struct hfi_sql_cell *row = hfi_sql_row(&warnings, i);
        if (hfi_sql_cell_number(&row[CODE], 0) == code && row[MESSAGE].data)
            status = hfi_sql_fail(&io->connection->base, HFI_SQL_REFUSED, row[MESSAGE].data);
    }
    hfi_sql_result_free(&warnings);
    return status;
}

static hf_status run_bound(const struct hfi_mysql_io *io, const char *statement,
                           const struct hfi_sql_value *values, struct hfi_sql_result *result)
{
    MYSQL *db = io->connection->db;
    struct hfi_sql_text text = {0};
    struct hfi_sql_text bindings = {0};
    translate(statement, values, &text, &bindings);
    MYSQL_STMT *prepared =
        text.data && !text.failed && !bindings.failed ? mysql_stmt_init(db) : NULL;
    hf_status status = prepared ? execute(io, prepared, text.data, (void *)bindings.data, result)
                                : hfi_sql_fail(&io->connection->base, HFI_SQL_NO_MEMORY, "");
    bool warned = status == HF_OK && mysql_warning_count(db) > 0;
    /* Compared with a number, '1 or so' is 1. And under a lax sql_mode, a balance or a token that
     * does not fit its column is clipped, which a transaction can still undo. */
    if (warned && result->rows > 0)
        status = refuse_warning(io, ER_TRUNCATED_WRONG_VALUE);
    else if (warned && io->connection->for_user && (db->server_status & SERVER_STATUS_IN_TRANS))
        status = refuse_warning(io, ER_WARN_DATA_OUT_OF_RANGE);
    if (prepared)
        mysql_stmt_close(prepared);
    free(text.data);
    free(bindings.data);
    return status;
}

static void enter(struct hfi_mysql_io *io, struct hfi_mysql_connection *connection,
                  const struct hfi_call *call)
{
    struct hfi_mysql *mysql = (struct hfi_mysql *)connection->base.sql;
    connection->before = (struct hfi_mysql_commits){mysql->acknowledged, mysql->unacknowledged};
    connection->met_table_lock = false;
    hfi_mysql_enter(io, connection, call);
}

static void leave(struct hfi_mysql_io *io)
{
    hfi_mysql_leave(io);
    if (io->connection->met_table_lock)
        io->connection->base.sql->met_lock = hfi_now();
}

/* The server soon gives up a statement whose table is locked, so that none is left waiting there
 * after its caller has gone. It is sent again for as long as the call lasts. */
static hf_status run(struct hfi_sql_connection *base, const char *statement,
                     const struct hfi_sql_value *values, struct hfi_sql_result *result,
                     struct hfi_sql_result *next, const struct hfi_call *call)
{
    struct hfi_mysql_connection *connection = (struct hfi_mysql_connection *)base;
    for (unsigned pauses = 0;; pauses++) {
        struct hfi_mysql_io io;
        connection->sent = hfi_now();
        enter(&io, connection, call);
        hf_status status = values ? run_bound(&io, statement, values, result)
                                  : run_text(&io, statement, result, next);
        leave(&io);
        if (!connection->met_table_lock || result->columns > 0 ||
            (status = hfi_back_off(pauses, LONGEST_PAUSE_MS, call)) != HF_OK)
            return status;
        base->fault = HFI_SQL_NO_FAULT;
        if (base->routine_sent)
            base->routine_sent = hfi_now();
        hfi_count_round_trip(&base->sql->store);
    }
}

hf_status hfi_mysql_query(struct hfi_sql_connection *connection, const char *statement,
                          const struct hfi_sql_value *values, size_t count,
                          struct hfi_sql_result *result, const struct hfi_call *call)
{
    return run(connection, statement, count > 0 ? values : NULL, result, NULL, call);
}

hf_status hfi_mysql_query_two(struct hfi_sql_connection *connection, const char *statements,
                              struct hfi_sql_result *first, struct hfi_sql_result *second,
                              const struct hfi_call *call)
{
    return run(connection, statements, NULL, first, second, call);
}

hf_status hfi_mysql_read_reply(struct hfi_sql_connection *base, struct hfi_sql_result *result,
                               const struct hfi_call *call)
{
    struct hfi_mysql_connection *connection = (struct hfi_mysql_connection *)base;
    struct hfi_mysql_io io;
    enter(&io, connection, call);
    hf_status status = read_results(&io, result, NULL);
    leave(&io);
    return connection->met_table_lock ? HF_OK : status; /* the connection is fit for more */
}
