/* The settings of a MySQL or MariaDB server that bear on the promises. */
#include "store/sql/mysql/mysql.h"

/* MariaDB and MySQL's older plugin say "master" and "slave" for "source" and "replica". */
#define SEMI_SYNC(what, name)                                                                      \
    "SHOW GLOBAL " what " WHERE Variable_name REGEXP '_semi_sync_(master|source)_" name "$'"

static const struct hfi_sql_check checks[] = {
    {"SELECT 1 FROM DUAL WHERE @@global.innodb_flush_log_at_trx_commit NOT IN (1, 3)",
     "innodb_flush_log_at_trx_commit is not 1, so a crash can undo a grant", "set it to 1"},
    {"SELECT 1 FROM DUAL WHERE @@global.log_bin AND @@global.sync_binlog <> 1",
     "sync_binlog is not 1, so a power cut can undo a grant", "set it to 1"},
    {"SELECT 1 FROM DUAL WHERE @@log_bin AND @@binlog_format = 'STATEMENT'",
     "binlog_format is STATEMENT, under which the server refuses holdfast's writes",
     "set it to ROW or MIXED"},
    {"SHOW GLOBAL VARIABLES WHERE Value = 'ON' AND Variable_name IN "
     "('wsrep_on', 'group_replication_enforce_update_everywhere_checks')",
     "the cluster accepts writes on several nodes, which do not share row locks or a clock",
     "send every client to one node at a time"},
    {"SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() "
     "AND LEFT(table_name, 9) = 'holdfast_' AND engine <> 'InnoDB'",
     "one of holdfast's tables is not InnoDB, so two clients can be granted one lock",
     "run ALTER TABLE ... ENGINE = InnoDB on each table whose name starts with holdfast_"},
    {"SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() "
     "HAVING COUNT(DISTINCT LEFT(table_name, 9) = 'holdfast_') = 2",
     "the database has other tables too, and a default mariadb-dump or mysqldump of it locks "
     "holdfast's, so holders can lose their locks",
     "dump with --single-transaction, or give holdfast a database of its own"},
    {NULL, NULL, NULL},
};

/* Seeing other users' sessions takes the PROCESS privilege. */
static const struct hfi_sql_check asynchronous_checks[] = {
    {"SELECT 1 FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'",
     "replication is asynchronous, so a failover can forget a grant and make it again",
     "use semi-synchronous replication with the wait point AFTER_SYNC and a very long timeout"},
    {NULL, NULL, NULL},
};

static const struct hfi_sql_check semi_synchronous_checks[] = {
    {SEMI_SYNC("STATUS", "status") " AND Value = 'OFF'",
     "semi-synchronous replication has fallen back to asynchronous, so no lock is granted or "
     "renewed",
     "bring a replica back, or to do without one turn off rpl_semi_sync_master_enabled (MySQL: "
     "rpl_semi_sync_source_enabled)"},
    {SEMI_SYNC("VARIABLES", "wait_point") " AND Value = 'AFTER_COMMIT'",
     "the semi-synchronous wait point is AFTER_COMMIT, so others can read a write that a failover "
     "then forgets",
     "set rpl_semi_sync_master_wait_point (MySQL: rpl_semi_sync_source_wait_point) to AFTER_SYNC"},
    {SEMI_SYNC("VARIABLES", "timeout") " AND Value + 0 < 86400000",
     "the semi-synchronous timeout is under a day, and after it the server commits what no replica "
     "has",
     "set rpl_semi_sync_master_timeout (MySQL: rpl_semi_sync_source_timeout) to 4294967295"},
    {SEMI_SYNC("VARIABLES", "wait_no_(slave|replica)") " AND Value = 'OFF'",
     "semi-synchronous replication stops waiting when its replicas disconnect, and the server then "
     "commits what no replica has",
     "turn on rpl_semi_sync_master_wait_no_slave (MySQL: rpl_semi_sync_source_wait_no_replica)"},
    {"SELECT 1 FROM DUAL WHERE NOT (@@log_bin AND @@sql_log_bin)",
     "semi-synchronous replication is on, but holdfast's writes are not logged, so no replica gets "
     "them",
     "turn on log_bin and sql_log_bin"},
    {NULL, NULL, NULL},
};

hf_status hfi_mysql_diagnose(struct hfi_sql_connection *connection, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call)
{
    const struct hfi_sql_check *replication =
        ((struct hfi_mysql_connection *)connection)->semi_synchronous ? semi_synchronous_checks
                                                                      : asynchronous_checks;
    hf_status status = hfi_sql_run_checks(connection, checks, warn, arg, call);
    return status == HF_OK ? hfi_sql_run_checks(connection, replication, warn, arg, call) : status;
}
