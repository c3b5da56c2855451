/* A hand-written queue on PostgreSQL: three prepared statements, each a synchronous commit. The
 * claim is a lease, so a dead worker's task returns, and a late finish deletes nothing. */
#include <err.h>
#include <libpq-fe.h>
#include <stdlib.h>

#include "task_queue.h"

/* A plan that was made while the table was empty would otherwise read all of it for each task. */
static const char table[] =
    "SET client_min_messages = warning; SET enable_seqscan = off; CREATE TABLE IF NOT EXISTS jobs"
    " (id bigserial PRIMARY KEY, value text NOT NULL, attempts int NOT NULL DEFAULT 0,"
    " due timestamptz NOT NULL DEFAULT now())";

static const char add_sql[] = "INSERT INTO jobs (value) VALUES ($1)";

static const char claim_sql[] =
    "UPDATE jobs SET due = now() + interval '30 s', attempts = attempts + 1 WHERE id ="
    " (SELECT id FROM jobs WHERE due <= now() ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)"
    " RETURNING id, attempts, value";

static const char finish_sql[] = "DELETE FROM jobs WHERE id = $1 AND attempts = $2";

static void prepare(PGconn *connection, const char *name, const char *sql)
{
    PGresult *result = PQprepare(connection, name, sql, 0, NULL);
    if (PQresultStatus(result) != PGRES_COMMAND_OK)
        errx(1, "cannot prepare '%s': %s", name, PQerrorMessage(connection));
    PQclear(result);
}

/* The table is the queue, so it needs no name. */
static void *open_connection(const char *url, const char *queue)
{
    (void)queue;
    PGconn *connection = PQconnectdb(url);
    PQclear(PQexec(connection, table));
    prepare(connection, "add", add_sql);
    prepare(connection, "claim", claim_sql);
    prepare(connection, "finish", finish_sql);
    return connection;
}

static PGresult *change_one_row(PGconn *connection, const char *name, int count,
                                const char **values)
{
    PGresult *result = PQexecPrepared(connection, name, count, values, NULL, NULL, 0);
    if (PQcmdTuples(result)[0] != '1')
        errx(1, "'%s' changed no row. %s", name, PQerrorMessage(connection));
    return result;
}

static void add(void *connection, const char *value)
{
    PQclear(change_one_row(connection, "add", 1, &value));
}

static int64_t work(void *connection)
{
    PGresult *job = change_one_row(connection, "claim", 0, NULL);
    int64_t serial = strtoll(PQgetvalue(job, 0, 2), NULL, 10);
    const char *delivery[] = {PQgetvalue(job, 0, 0), PQgetvalue(job, 0, 1)};
    PQclear(change_one_row(connection, "finish", 2, delivery));
    PQclear(job);
    return serial;
}

const struct task_queue skip_locked_floor = {"skip-locked", false, open_connection, add, work};
