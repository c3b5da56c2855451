#include "own_connection.h"

#include <libpq-fe.h>
#include <mysql.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "../agent/agent.h"

static void ignore_notice(void *arg, const char *message)
{
    (void)arg;
    (void)message;
}

static hf_connection log_in(void)
{
    if (strcmp(text("dialect"), "postgres") == 0) {
        PGconn *pg = PQconnectdb(text("url"));
        if (PQstatus(pg) != CONNECTION_OK)
            abort();
        PQsetNoticeProcessor(pg, ignore_notice, NULL);
        PQsetnonblocking(pg, flag("nonblocking"));
        return hf_connection_postgres(pg);
    }
    if (strcmp(text("dialect"), "mysql") == 0) {
        MYSQL *db = mysql_init(NULL);
        if (text("ca"))
            mysql_ssl_set(db, NULL, NULL, text("ca"), NULL, NULL);
        if (!mysql_real_connect(db, "127.0.0.1", text("user"), text("password"), text("database"),
                                (unsigned)number("port"), NULL, 0))
            abort();
        return hf_connection_mysql(db);
    }
    sqlite3 *db;
    if (sqlite3_open(text("path"), &db) != SQLITE_OK)
        abort();
    sqlite3_busy_timeout(db, 60000);
    return hf_connection_sqlite(db);
}

static int add_row(void *rows, int count, char **cells, char **names)
{
    (void)names;
    json_t *row = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(row, cells[i] ? json_string(cells[i]) : json_null());
    return json_array_append_new(rows, row);
}

static const char *run_on_postgres(PGconn *pg, const char *statement, json_t *rows)
{
    PGresult *result = PQexec(pg, statement);
    for (int i = 0; i < PQntuples(result); i++) {
        json_t *row = json_array();
        for (int j = 0; j < PQnfields(result); j++)
            json_array_append_new(row, PQgetisnull(result, i, j)
                                           ? json_null()
                                           : json_string(PQgetvalue(result, i, j)));
        json_array_append_new(rows, row);
    }
    ExecStatusType status = PQresultStatus(result);
    PQclear(result);
    return status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK ? NULL : PQerrorMessage(pg);
}

static const char *run_on_mysql(MYSQL *db, const char *statement, json_t *rows)
{
    MYSQL_RES *result = mysql_query(db, statement) == 0 ? mysql_store_result(db) : NULL;
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));)
        add_row(rows, (int)mysql_num_fields(result), row, NULL);
    mysql_free_result(result);
    return mysql_errno(db) ? mysql_error(db) : NULL;
}

json_t *own_run(hf_connection connection, const char *statement)
{
    json_t *rows = json_array();
    const char *error = NULL;
    if (connection.driver == HF_DRIVER_POSTGRES)
        error = run_on_postgres(connection.handle, statement, rows);
    else if (connection.driver == HF_DRIVER_MYSQL)
        error = run_on_mysql(connection.handle, statement, rows);
    else if (sqlite3_exec(connection.handle, statement, add_row, rows, NULL) != SQLITE_OK)
        error = sqlite3_errmsg(connection.handle);
    if (!error)
        return rows;
    json_decref(rows);
    return json_string(error);
}

static void start(hf_connection connection, const char *statement)
{
    sqlite3_stmt *prepared;
    if (connection.driver == HF_DRIVER_POSTGRES)
        PQsendQuery(connection.handle, statement);
    else if (connection.driver == HF_DRIVER_MYSQL)
        mysql_query(connection.handle, statement);
    else if (sqlite3_prepare_v2(connection.handle, statement, -1, &prepared, NULL) == SQLITE_OK)
        sqlite3_step(prepared);
}

void own_serve(hf_connection *own)
{
    if (strcmp(text("call"), "connect") == 0)
        *own = log_in();
    else if (strcmp(text("call"), "start") == 0)
        start(*own, text("sql"));
    else
        json_object_set_new(reply, "rows", own_run(*own, text("sql")));
}

void own_close(hf_connection connection)
{
    if (connection.driver == HF_DRIVER_POSTGRES) {
        PQfinish(connection.handle);
    } else if (connection.driver == HF_DRIVER_MYSQL) {
        mysql_close(connection.handle);
    } else if (connection.driver == HF_DRIVER_SQLITE) {
        sqlite3_finalize(sqlite3_next_stmt(connection.handle, NULL));
        sqlite3_close(connection.handle);
    }
}
