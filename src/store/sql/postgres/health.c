/* The settings of a PostgreSQL server that bear on the promises. */
#include "store/sql/postgres/postgres.h"

static const struct hfi_sql_check checks[] = {
    {"SELECT 1 WHERE current_setting('fsync') = 'off'",
     "fsync is off, so a power cut can undo a grant", "set fsync = on"},
    {"SELECT 1 WHERE current_setting('synchronous_commit') = 'off'",
     "synchronous_commit is off: holdfast turns it on for grants and records, but a crash can "
     "undo an update of your own rows, and its fence",
     "set synchronous_commit = on"},
    {"SELECT 1 FROM pg_stat_replication WHERE current_setting('synchronous_standby_names') = ''",
     "replication is asynchronous, so a failover can forget a grant and make it again",
     "name the standbys in synchronous_standby_names, and promote only a synchronous standby"},
    {"SELECT 1 WHERE current_setting('synchronous_standby_names') <> ''"
     " AND current_setting('synchronous_commit') = 'local'",
     "synchronous_commit is local: holdfast turns it on for grants and records, but a failover can "
     "undo an update of your own rows, and its fence",
     "set synchronous_commit = on"},
    {"SELECT 1 WHERE current_setting('synchronous_standby_names') <> ''"
     " AND NOT EXISTS (SELECT FROM pg_stat_replication)",
     "no synchronous standby is connected, so no lock is granted or renewed",
     "bring one back, or to do without one empty synchronous_standby_names"},
    {"SELECT 1 FROM pg_class WHERE relpersistence = 'u' AND pg_table_is_visible(oid)"
     " AND LEFT(relname, 9) = 'holdfast_'",
     "one of holdfast's tables is unlogged, so a crash or failover empties it",
     "run ALTER TABLE ... SET LOGGED on each table whose name starts with holdfast_"},
    {"SELECT 1 FROM pg_class WHERE relname = 'holdfast_buckets' HAVING COUNT(*) > 1",
     "several schemas of this database have holdfast's tables, and a lock in one does not exclude "
     "the users of another",
     "unless they serve separate applications, drop all but one, and give every user the same "
     "search_path"},
    {"SELECT 1 WHERE current_schema() = current_user",
     "the schema is named after this user, so another user may get tables of its own, and locks "
     "that exclude nobody",
     "give every user the same search_path"},
    {NULL, NULL, NULL},
};

hf_status hfi_postgres_diagnose(struct hfi_sql_connection *connection, hf_warning_fn warn,
                                void *arg, const struct hfi_call *call)
{
    bool pooled;
    hf_status status = hfi_postgres_is_pooled(connection, &pooled, call);
    if (status != HF_OK)
        return status;
    if (pooled)
        warn("a connection pooler is in the way: locks are safe, but waiters poll, and may start "
             "up to 250 ms late",
             "connect to the server itself if hand-over time matters", arg);
    return hfi_sql_run_checks(connection, checks, warn, arg, call);
}
