/* Whether a semi-synchronous replica acknowledged a commit.
 *
 * The server reports success even if the wait timed out or was skipped, and MariaDB also if it was
 * killed, in this session or in the one that led the group commit. The only trace is the server's
 * count of unacknowledged commits. So a commit is confirmed if that count has not moved. */
#include "store/sql/mysql/mysql.h"

/* The server sorts the rows by name: "no_tx", and then "yes_tx". */
static const char count_query[] = "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_tx'";

/* Notes the counts for the statements that the client sends from here on. */
static hf_status note(struct hfi_sql_connection *connection, const struct hfi_sql_result *counts,
                      struct hfi_mysql_commits *commits)
{
    if (counts->rows != 2 || counts->columns != 2)
        return hfi_sql_fail(connection, HFI_SQL_LOST,
                            "the server does not count its unacknowledged commits");
    struct hfi_mysql *mysql = (struct hfi_mysql *)connection->sql;
    commits->unacknowledged = hfi_sql_cell_number(&hfi_sql_row(counts, 0)[1], 0);
    commits->acknowledged = hfi_sql_cell_number(&hfi_sql_row(counts, 1)[1], 0);
    mysql->unacknowledged = commits->unacknowledged;
    mysql->acknowledged = commits->acknowledged;
    return HF_OK;
}

hf_status hfi_mysql_count_commits(struct hfi_sql_connection *connection,
                                  struct hfi_mysql_commits *commits, const struct hfi_call *call)
{
    struct hfi_sql_result counts;
    hf_status status = hfi_sql_query(connection, count_query, NULL, 0, &counts, call);
    if (status == HF_OK)
        status = note(connection, &counts, commits);
    hfi_sql_result_free(&counts);
    return status;
}

/* FLUSH STATUS zeroes both counts, so that of unacknowledged commits can come back to what it was.
 * The other has then fallen, or is still zero. */
static bool may_be_unacknowledged(struct hfi_mysql_commits before, struct hfi_mysql_commits after)
{
    bool flushed = after.acknowledged < before.acknowledged || after.acknowledged == 0;
    return after.unacknowledged != (flushed ? 0 : before.unacknowledged);
}

/* `counts` is the answer to count_query if that followed the commit, and otherwise empty. */
static hf_status confirm(struct hfi_sql_connection *connection, const struct hfi_sql_result *counts,
                         const struct hfi_call *call)
{
    struct hfi_mysql_commits before = ((struct hfi_mysql_connection *)connection)->before;
    struct hfi_mysql_commits after = {0};
    hf_status status = counts->columns > 0 ? note(connection, counts, &after)
                                           : hfi_mysql_count_commits(connection, &after, call);
    if (status == HF_OK && may_be_unacknowledged(before, after))
        return hfi_sql_fail(connection, HFI_SQL_UNCONFIRMED,
                            "no replica confirmed the commit: semi-synchronous replication has "
                            "fallen back to asynchronous, or its wait was killed");
    return status;
}

hf_status hfi_mysql_confirm(struct hfi_sql_connection *connection, const struct hfi_call *call)
{
    return ((struct hfi_mysql_connection *)connection)->semi_synchronous
               ? confirm(connection, &(struct hfi_sql_result){0}, call)
               : HF_OK;
}

hf_status hfi_mysql_call_confirmed(struct hfi_sql_connection *connection, struct hfi_sql_text *text,
                                   struct hfi_sql_result *result, const struct hfi_call *call)
{
    /* Only a commit that changes a row waits, and skipping a token does no harm. If this UPDATE is
     * killed, MariaDB never answers the rest of the message, so the count is asked for apart. */
    if (connection->confirm_reads)
        hfi_sql_add(text,
                    ";UPDATE holdfast_buckets SET counter = counter + 1"
                    " WHERE bucket = 0 AND format = %d",
                    HFI_SQL_FORMAT);
    else
        hfi_sql_add(text, ";%s", count_query);
    struct hfi_sql_result counts = {0};
    hf_status status = hfi_sql_text_status(text);
    if (status == HF_OK)
        status = hfi_mysql_query_two(connection, text->data, result, &counts, call);
    if (status != HF_OK && result->columns > 0) /* the routine itself has committed */
        connection->fault = HFI_SQL_LOST;
    if (status == HF_OK)
        status = confirm(connection, &counts, call);
    hfi_sql_result_free(&counts);
    return status;
}
