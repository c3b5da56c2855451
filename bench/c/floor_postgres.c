/* A hand-written lease row: one prepared statement takes it and one frees it. */
#include <err.h>
#include <libpq-fe.h>
#include <stdio.h>

#include "library.h"

static const char table[] =
    "SET client_min_messages = warning; CREATE TABLE IF NOT EXISTS leases"
    " (name text PRIMARY KEY, token bigint NOT NULL, expires timestamptz NOT NULL)";

static const char take_sql[] =
    "INSERT INTO leases VALUES ($1, 1, now() + interval '30 s') ON CONFLICT (name) DO UPDATE"
    " SET token = leases.token + 1, expires = excluded.expires WHERE leases.expires < now()"
    " RETURNING token";

#define RELEASE_SQL "UPDATE leases SET expires = '-infinity' WHERE name = $1 AND token = $2"

static PGresult *checked(PGconn *connection, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQntuples(result) != 1)
        errx(1, "the lease row: %s", PQerrorMessage(connection));
    return result;
}

static void *open_with(const char *url, const char *release_sql)
{
    PGconn *connection = PQconnectdb(url);
    PQclear(checked(connection, PQexec(connection, table)));
    PQclear(checked(connection, PQprepare(connection, "take", take_sql, 0, NULL)));
    PQclear(checked(connection, PQprepare(connection, "release", release_sql, 0, NULL)));
    return connection;
}

static void *open_client(const char *url)
{
    return open_with(url, RELEASE_SQL " RETURNING token");
}

/* A release that a crash forgets costs only a wait, so it need not reach the disk first. */
static void *open_lazy_client(const char *url)
{
    return open_with(url, RELEASE_SQL " RETURNING set_config('synchronous_commit', 'off', true)");
}

static void close_client(void *connection)
{
    PQfinish(connection);
}

static PGresult *run(struct lock *lock, const char *statement, int count)
{
    const char *values[] = {lock->name, lock->proof};
    return checked(lock->client,
                   PQexecPrepared(lock->client, statement, count, values, NULL, NULL, 0));
}

static void take(struct lock *lock)
{
    PGresult *result = run(lock, "take", 1);
    snprintf(lock->proof, sizeof lock->proof, "%s", PQgetvalue(result, 0, 0));
    PQclear(result);
}

static void release(struct lock *lock)
{
    PQclear(run(lock, "release", 2));
}

const struct library lease_row = {"lease-row", open_client, close_client, take, release, NULL};
const struct library lease_row_lazy_release = {
    "lease-row-lazy", open_lazy_client, close_client, take, release, NULL};
