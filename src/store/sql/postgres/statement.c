/* Running statements without blocking, and what PostgreSQL's errors mean. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fork_gate.h"
#include "store/sql/postgres/postgres.h"

enum { BYTEA_OID = 17 };

static enum hfi_sql_fault fault_of(const PGresult *error)
{
    /* The first prefix that matches counts. */
    static const struct {
        const char *prefix;
        enum hfi_sql_fault fault;
    } states[] = {
        {"40001", HFI_SQL_RETRY},
        {"40P01", HFI_SQL_RETRY},
        {"55P03", HFI_SQL_LOCK_TIMEOUT},
        {"57014", HFI_SQL_LOCK_TIMEOUT},
        {"42P01", HFI_SQL_NO_TABLE},
        {"42883", HFI_SQL_NO_TABLE},
        {"42703", HFI_SQL_NO_COLUMN},
        {"42501", HFI_SQL_DENIED},
        {"3F000", HFI_SQL_DENIED},
        {"25006", HFI_SQL_READ_ONLY},
        {"26000", HFI_SQL_UNSENT}, /* the session has lost its prepared statements */
        {"53", HFI_SQL_AILING},
        {"58", HFI_SQL_AILING},
        {"XX", HFI_SQL_AILING},
        {"08", HFI_SQL_LOST},
        {"40", HFI_SQL_LOST},
        {"57", HFI_SQL_LOST},
    };
    const char *state = PQresultErrorField(error, PG_DIAG_SQLSTATE);
    const char *severity = PQresultErrorField(error, PG_DIAG_SEVERITY_NONLOCALIZED);
    /* Only a plain ERROR from the server itself proves a rollback. */
    if (!state || !severity || strcmp(severity, "ERROR") != 0)
        return HFI_SQL_LOST;
    for (size_t i = 0; i < sizeof states / sizeof *states; i++)
        if (strncmp(state, states[i].prefix, strlen(states[i].prefix)) == 0)
            return states[i].fault;
    return HFI_SQL_REFUSED;
}

static hf_status fail_with(struct hfi_sql_connection *connection, enum hfi_sql_fault fault,
                           const char *message)
{
    char line[HFI_MESSAGE_SIZE];
    snprintf(line, sizeof line, "%.*s", (int)strcspn(message, "\n"), message);
    return hfi_sql_fail(connection, fault, line);
}

hf_status hfi_postgres_receive(struct hfi_sql_connection *connection, short events,
                               const struct hfi_call *call)
{
    PGconn *pg = hfi_postgres_of(connection);
    hf_status status = hfi_sql_wait(connection, PQsocket(pg), events, call);
    /* Twice, because one read can leave part of a TLS record where poll() does not see it. */
    hfi_hold_forks();
    bool lost = status == HF_OK && (!PQconsumeInput(pg) || (PQisBusy(pg) && !PQconsumeInput(pg)));
    hfi_allow_forks();
    if (lost)
        return fail_with(connection, HFI_SQL_LOST, PQerrorMessage(pg));
    if (status == HF_OK && PQisBusy(pg)) /* a reply that keeps coming must not outlast the call */
        status = hfi_call_check(call);
    if (status != HF_OK)
        connection->fault = HFI_SQL_LOST;
    return status;
}

static bool add_cell(struct hfi_sql_result *result, const PGresult *rows, int row, int column)
{
    const char *text = PQgetvalue(rows, row, column);
    if (PQgetisnull(rows, row, column))
        return hfi_sql_result_add(result, HFI_SQL_NULL, NULL, 0);
    if (PQftype(rows, column) != BYTEA_OID)
        return hfi_sql_result_add(result, HFI_SQL_TEXT, text, strlen(text));
    size_t size;
    unsigned char *bytes = PQunescapeBytea((const unsigned char *)text, &size);
    bool added = bytes && hfi_sql_result_add(result, HFI_SQL_BYTES, bytes, size);
    PQfreemem(bytes);
    return added;
}

/* Of several statements, the first that has columns gives the result. */
static hf_status read_result(struct hfi_sql_connection *connection, PGresult *reply,
                             struct hfi_sql_result *result)
{
    if (PQresultStatus(reply) != PGRES_TUPLES_OK && PQresultStatus(reply) != PGRES_COMMAND_OK) {
        const char *message = PQresultErrorField(reply, PG_DIAG_MESSAGE_PRIMARY);
        enum hfi_sql_fault fault = fault_of(reply);
        if (fault == HFI_SQL_LOCK_TIMEOUT && connection->pool &&
            connection->pool != &connection->sql->user_pool)
            connection->sql->met_lock = hfi_now();
        return fail_with(connection, fault, message ? message : PQresultErrorMessage(reply));
    }
    if (result->columns > 0)
        return HF_OK;
    int columns = PQnfields(reply);
    result->columns = (size_t)columns;
    result->affected = strtoll(PQcmdTuples(reply), NULL, 10);
    bool added = true;
    for (int i = 0; i < columns && added; i++)
        added =
            hfi_sql_result_add(result, HFI_SQL_TEXT, PQfname(reply, i), strlen(PQfname(reply, i)));
    for (int row = 0; row < PQntuples(reply); row++)
        for (int i = 0; i < columns && added; i++)
            added = add_cell(result, reply, row, i);
    return added ? HF_OK : hfi_sql_lose_reply(connection);
}

hf_status hfi_postgres_read_reply(struct hfi_sql_connection *connection,
                                  struct hfi_sql_result *result, const struct hfi_call *call)
{
    PGconn *pg = hfi_postgres_of(connection);
    hf_status io = HF_OK;
    hfi_hold_forks();
    while (io == HF_OK && PQflush(pg) > 0)
        io = hfi_postgres_receive(connection, POLLIN | POLLOUT, call);
    hfi_allow_forks();
    hf_status status = HF_OK;
    while (io == HF_OK && (connection->fault != HFI_SQL_LOST || connection->borrowed)) {
        if (PQisBusy(pg)) {
            io = hfi_postgres_receive(connection, POLLIN, call);
            continue;
        }
        PGresult *reply = PQgetResult(pg);
        if (!reply)
            break;
        if (status == HF_OK)
            status = read_result(connection, reply, result);
        PQclear(reply);
    }
    if (io == HF_OK && status == HF_OK && PQstatus(pg) != CONNECTION_OK)
        return fail_with(connection, HFI_SQL_LOST, PQerrorMessage(pg));
    if (io == HF_OK && status == HF_OK &&
        ((struct hfi_postgres_connection *)connection)->unconfirmed)
        return hfi_sql_fail(connection, HFI_SQL_UNCONFIRMED,
                            "no standby confirmed the commit: its wait was cancelled");
    return io == HF_OK ? status : io;
}

/* The server infers each value's type. False if memory ran out or libpq refused. */
static bool send_bound(PGconn *pg, const char *statement, bool is_name,
                       const struct hfi_sql_value *values, size_t count)
{
    const char **data = calloc(count, sizeof *data);
    int *sizes = calloc(2 * count, sizeof *sizes);
    struct hfi_sql_text texts = {0}; /* each followed by a NUL */
    for (size_t i = 0; i < count; i++) {
        if (values[i].type == HFI_SQL_NUMBER)
            hfi_sql_add(&texts, "%" PRId64, values[i].number);
        else if (values[i].type == HFI_SQL_TEXT)
            hfi_sql_add(&texts, "%.*s", (int)values[i].size, values[i].data);
        hfi_sql_add_bytes(&texts, "", 1);
    }
    bool sent = data && sizes && !texts.failed;
    const char *text = texts.data;
    for (size_t i = 0; sent && i < count; i++, text += strlen(text) + 1) {
        bool binary = values[i].type == HFI_SQL_BYTES;
        if (values[i].type != HFI_SQL_NULL)
            data[i] = binary && values[i].size > 0 ? values[i].data : text;
        sizes[i] = (int)values[i].size;
        sizes[count + i] = binary;
    }
    hfi_hold_forks();
    if (sent && is_name)
        sent = PQsendQueryPrepared(pg, statement, (int)count, data, sizes, sizes + count, 0);
    else if (sent)
        sent = PQsendQueryParams(pg, statement, (int)count, NULL, data, sizes, sizes + count, 0);
    hfi_allow_forks();
    free(texts.data);
    free(sizes);
    free((void *)data);
    return sent;
}

static hf_status fail_to_send(struct hfi_sql_connection *connection)
{
    PGconn *pg = hfi_postgres_of(connection);
    return PQstatus(pg) == CONNECTION_OK && !*PQerrorMessage(pg)
               ? hfi_sql_fail(connection, HFI_SQL_NO_MEMORY, "")
               : fail_with(connection, HFI_SQL_UNSENT, PQerrorMessage(pg));
}

hf_status hfi_postgres_query(struct hfi_sql_connection *connection, const char *statement,
                             const struct hfi_sql_value *values, size_t count,
                             struct hfi_sql_result *result, const struct hfi_call *call)
{
    PGconn *pg = hfi_postgres_of(connection);
    ((struct hfi_postgres_connection *)connection)->unconfirmed = false;
    struct hfi_sql_text text = {0};
    if (connection->session) /* for running.sql */
        hfi_sql_add(&text, "/* holdfast %" PRId64 " */ ", connection->session);
    hfi_sql_add_bytes(&text, statement, strlen(statement));
    hfi_hold_forks();
    bool sent = !text.failed && (count > 0 ? send_bound(pg, text.data, false, values, count)
                                           : PQsendQuery(pg, text.data));
    hfi_allow_forks();
    free(text.data);
    if (text.failed)
        return hfi_sql_fail(connection, HFI_SQL_NO_MEMORY, "");
    return sent ? hfi_postgres_read_reply(connection, result, call) : fail_to_send(connection);
}

hf_status hfi_postgres_execute(struct hfi_sql_connection *connection, const char *name,
                               const struct hfi_sql_value *values, size_t count,
                               struct hfi_sql_result *result, const struct hfi_call *call)
{
    ((struct hfi_postgres_connection *)connection)->unconfirmed = false;
    return send_bound(hfi_postgres_of(connection), name, true, values, count)
               ? hfi_postgres_read_reply(connection, result, call)
               : fail_to_send(connection);
}
