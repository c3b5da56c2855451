/* Opening and closing connections. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fork.h"
#include "base/fork_gate.h"
#include "net/net.h"
#include "store/sql/openssl.h"
#include "store/sql/postgres/postgres.h"

/* A commit whose wait for a standby is cancelled succeeds, with a warning. That has no code of its
 * own and its text is translated, so it is known by where it was raised. */
static void receive_notice(void *arg, const PGresult *notice)
{
    const char *function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
    if (function && strcmp(function, "SyncRepWaitForLSN") == 0)
        ((struct hfi_postgres_connection *)arg)->unconfirmed = true;
}

/* libpq has no codes for a failure to connect, but a verbose message quotes the server's. */
static enum hfi_sql_fault fault_of(const char *message)
{
    static const struct {
        const char *words;
        enum hfi_sql_fault fault;
    } causes[] = {
        {"read-only", HFI_SQL_READ_ONLY},
        {" 28P01: ", HFI_SQL_DENIED},
        {" 28000: ", HFI_SQL_DENIED},
        {" 42501: ", HFI_SQL_DENIED},
        {"authentication failed", HFI_SQL_DENIED},
        {"no password supplied", HFI_SQL_DENIED},
        {"certificate", HFI_SQL_DENIED},
        {"SSL was required", HFI_SQL_DENIED},
        {"channel binding", HFI_SQL_DENIED},
        {"GSSAPI encryption required", HFI_SQL_DENIED},
        {" 53300: ", HFI_SQL_NO_ROOM},
        {"no more connections allowed", HFI_SQL_NO_ROOM}, /* PgBouncer */
        {"could not fork", HFI_SQL_NO_ROOM},
        {" 3D000: ", HFI_SQL_REFUSED},
        {"no such database", HFI_SQL_REFUSED},
        {" 22023: ", HFI_SQL_REFUSED},
        {" 42704: ", HFI_SQL_REFUSED}, /* these four are about options= */
        {" 42601: ", HFI_SQL_REFUSED},
        {" 55P02: ", HFI_SQL_REFUSED},
        {"unsupported startup parameter", HFI_SQL_REFUSED},
        {"definition of service", HFI_SQL_REFUSED},
    };
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        if (strstr(message, causes[i].words))
            return causes[i].fault;
    return strstr(message, "invalid ") == message ? HFI_SQL_REFUSED : HFI_SQL_UNSENT;
}

static hf_status fail_to_connect(struct hfi_sql_connection *connection)
{
    const char *message = PQerrorMessage(hfi_postgres_of(connection));
    char line[HFI_MESSAGE_SIZE];
    snprintf(line, sizeof line, "%.*s", (int)strcspn(message, "\n"), message);
    const char *cause = strncmp(line, "connection to ", 14) == 0 ? strstr(line, " failed: ") : NULL;
    cause = cause ? cause + strlen(" failed: ") : line;
    enum hfi_sql_fault fault = fault_of(cause);
    const char *code = strstr(cause, ":  ");
    if (code && strlen(code) > strlen(":  28P01: ") && code[strlen(":  28P01")] == ':') {
        cause = code + strlen(":  28P01: ");
        if (fault == HFI_SQL_UNSENT) /* it has answered, as one does while starting or stopping */
            fault = HFI_SQL_AILING;
    }
    return hfi_sql_fail(connection, fault,
                        fault == HFI_SQL_READ_ONLY ? "the server is read-only" : cause);
}

static hf_status open_session(struct hfi_sql_connection *base, const struct hfi_host *host,
                              const char *address, const struct hfi_call *call)
{
    struct hfi_postgres_connection *connection = (struct hfi_postgres_connection *)base;
    struct hfi_postgres_options options = ((struct hfi_postgres *)base->sql)->options;
    char port[16];
    snprintf(port, sizeof port, "%d", host->port);
    char room[HFI_DNS_NAME_SIZE];
    bool certified = ((struct hfi_postgres *)base->sql)->checks_name && host->name;
    hfi_postgres_set(&options, "host",
                     certified ? hfi_certified_name(host->name, room) : host->name);
    hfi_postgres_set(&options, "user", base->credentials->user);
    hfi_postgres_set(&options, "password", base->credentials->password);
    hfi_postgres_set(&options, "hostaddr", address);
    hfi_postgres_set(&options, "port", host->port ? port : NULL);
    const struct hfi_postgres_search_path *path = &((struct hfi_postgres *)base->sql)->search_path;
    hfi_postgres_set(&options, "options", path->asked && !path->refused ? path->options : NULL);

    base->fault = HFI_SQL_NO_FAULT;
    hfi_opening_begin();
    hfi_sql_keep_openssl_at_exit();
    PQfinish(connection->pg);
    PGconn *pg = connection->pg = PQconnectStartParams(options.keys, options.values, false);
    if (hfi_opening_end(PQsocket(pg)) != HF_OK || !pg)
        return hfi_no_memory();
    PQsetNoticeReceiver(pg, receive_notice, connection);
    PQsetErrorVerbosity(pg, PQERRORS_VERBOSE);
    for (PostgresPollingStatusType next = PGRES_POLLING_WRITING; next != PGRES_POLLING_OK;) {
        if (PQstatus(pg) == CONNECTION_BAD || next == PGRES_POLLING_FAILED)
            return hfi_fail_in(fail_to_connect(base), "connect");
        hf_status status =
            hfi_wait_fd(PQsocket(pg), next == PGRES_POLLING_READING ? POLLIN : POLLOUT, call);
        if (status != HF_OK)
            return hfi_fail_in(status, "connect");
        hfi_opening_begin(); /* libpq may start again on a new socket */
        next = PQconnectPoll(pg);
        if (hfi_opening_end(PQsocket(pg)) != HF_OK)
            return HF_NO_MEMORY;
        /* The server has answered, however slow the rest of the login may be. */
        if (PQconnectionUsedPassword(pg) || PQstatus(pg) == CONNECTION_AUTH_OK || PQbackendPID(pg))
            hfi_reached(&base->sql->store);
    }
    base->session = (uint32_t)PQbackendPID(pg);
    hf_status status = PQsetnonblocking(pg, true) == 0 ? hfi_postgres_check_search_path(base, call)
                                                       : fail_to_connect(base);
    if (status == HF_OK)
        status = hfi_postgres_check_session(base, true, call);
    return status == HF_OK ? HF_OK : hfi_fail_in(status, "connect");
}

/* Where a pooler refuses the URL's search_path, the role may well have that one already. */
static hf_status dial(struct hfi_sql_connection *connection, const struct hfi_host *host,
                      const char *address, const struct hfi_call *call)
{
    struct hfi_postgres_search_path *path = &((struct hfi_postgres *)connection->sql)->search_path;
    bool offered = path->asked && !path->refused;
    hf_status status = open_session(connection, host, address, call);
    if (status == HF_OK || !offered || !strstr(hf_last_error(), "unsupported startup parameter"))
        return status;
    path->refused = true;
    return open_session(connection, host, address, call);
}

hf_status hfi_postgres_connect(struct hfi_pool *pool, void **connection,
                               const struct hfi_call *call)
{
    struct hfi_postgres *postgres = pool->owner;
    struct hfi_postgres_connection *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->base.sql = &postgres->sql;
    made->base.pool = pool;
    hf_status status =
        postgres->host_count == 0 || postgres->has_address
            ? hfi_sql_log_in(&made->base, postgres->hosts, NULL, dial, call)
            : hfi_sql_dial(&made->base, postgres->hosts, postgres->host_count, dial, call);
    if (status == HF_OK)
        *connection = made;
    else
        hfi_postgres_close(made);
    return status;
}

bool hfi_postgres_alive(void *connection)
{
    return !hfi_readable(PQsocket(hfi_postgres_of(connection)));
}

void hfi_postgres_close(void *connection)
{
    hfi_hold_forks();
    PQfinish(hfi_postgres_of(connection));
    hfi_allow_forks();
    free(connection);
}
