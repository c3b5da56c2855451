/* Whether a semi-synchronous replica acknowledged a commit.
 *
 * The server reports success even if the wait timed out or was skipped, and MariaDB also if it was
 * killed, in this session or in the one that led the group commit. The only trace is the server's
 * count of unacknowledged commits. So a commit is confirmed if that count has not moved. */
#include "store/sql/mysql/driver.h"

static const char count_query[] = "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_no_tx'";

/* Notes the count for the statements that the client sends from here on. */
static hf_status note(struct hfi_sql_connection *connection, const struct hfi_sql_result *counts,
                      int64_t *count)
{
    if (counts->rows != 1 || counts->columns != 2)
        return hfi_sql_fail(connection, HFI_SQL_LOST,
                            "the server does not count its unacknowledged commits");
    *count = hfi_sql_cell_number(&hfi_sql_row(counts, 0)[1], 0);
    ((struct hfi_mysql *)connection->sql)->unacknowledged = *count;
    return HF_OK;
}

hf_status hfi_mysql_count_unacknowledged(struct hfi_sql_connection *connection, int64_t *count,
                                         const struct hfi_call *call)
{
    struct hfi_sql_result counts;
    hf_status status = hfi_sql_query(connection, count_query, NULL, 0, &counts, call);
    if (status == HF_OK)
        status = note(connection, &counts, count);
    hfi_sql_result_free(&counts);
    return status;
}

/* `counts` is the answer to count_query if that followed the commit, and otherwise empty. */
static hf_status confirm(struct hfi_sql_connection *connection, const struct hfi_sql_result *counts,
                         const struct hfi_call *call)
{
    int64_t before = ((struct hfi_mysql_connection *)connection)->unacknowledged;
    int64_t after = 0;
    hf_status status = counts->columns > 0
                           ? note(connection, counts, &after)
                           : hfi_mysql_count_unacknowledged(connection, &after, call);
    if (status == HF_OK && after != before)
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
