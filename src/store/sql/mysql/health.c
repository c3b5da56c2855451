/* The settings of a MySQL or MariaDB server that bear on the promises. */
#include "store/sql/mysql/driver.h"

static const char semi_synchronous[] =
    "SHOW GLOBAL STATUS WHERE Value = 'ON' AND Variable_name IN "
    "('Rpl_semi_sync_master_status', 'Rpl_semi_sync_source_status')";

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
    {NULL, NULL, NULL},
};

/* Seeing other users' sessions takes the PROCESS privilege. */
static const struct hfi_sql_check asynchronous_checks[] = {
    {"SELECT 1 FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'",
     "replication is asynchronous, so a failover can forget a grant and make it again",
     "use semi-synchronous replication with the wait point AFTER_SYNC and a very long timeout"},
    {NULL, NULL, NULL},
};

hf_status hfi_mysql_diagnose(struct hfi_sql_connection *connection, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call)
{
    struct hfi_sql_result waits_for_replica = {0};
    hf_status status = hfi_sql_run_checks(connection, checks, warn, arg, call);
    if (status == HF_OK)
        status = hfi_sql_query(connection, semi_synchronous, NULL, 0, &waits_for_replica, call);
    if (status == HF_OK && waits_for_replica.rows == 0)
        status = hfi_sql_run_checks(connection, asynchronous_checks, warn, arg, call);
    hfi_sql_result_free(&waits_for_replica);
    return status;
}
