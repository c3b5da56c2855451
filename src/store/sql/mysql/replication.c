/* Whether a semi-synchronous replica acknowledged a commit.
 *
 * The server reports success even if the wait timed out or was skipped, and MariaDB also if it was
 * killed, in this session or in the one that led the group commit. The only trace is the server's
 * count of unacknowledged commits. So a commit is confirmed if that count has not moved. */
#include "store/sql/mysql/driver.h"

static hf_status read_count(struct hfi_sql_connection *connection,
                            const struct hfi_sql_result *counts, int64_t *count)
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
    hf_status status = hfi_sql_query(connection, HFI_MYSQL_UNACKNOWLEDGED, NULL, 0, &counts, call);
    if (status == HF_OK)
        status = read_count(connection, &counts, count);
    hfi_sql_result_free(&counts);
    return status;
}

static hf_status compare(struct hfi_sql_connection *connection, int64_t before, int64_t after)
{
    if (after == before)
        return HF_OK;
    return hfi_sql_fail(connection, HFI_SQL_UNCONFIRMED,
                        "no replica confirmed the commit: semi-synchronous replication has fallen "
                        "back to asynchronous, or its wait was killed");
}

hf_status hfi_mysql_confirm(struct hfi_sql_connection *base, const struct hfi_call *call)
{
    struct hfi_mysql_connection *connection = (struct hfi_mysql_connection *)base;
    if (!connection->semi_synchronous)
        return HF_OK;
    int64_t before = connection->unacknowledged;
    int64_t after = 0;
    hf_status status = hfi_mysql_count_unacknowledged(base, &after, call);
    return status == HF_OK ? compare(base, before, after) : status;
}

hf_status hfi_mysql_call_confirmed(struct hfi_sql_connection *base, struct hfi_sql_text *text,
                                   struct hfi_sql_result *result, const struct hfi_call *call)
{
    /* Only a commit that changes a row waits. Skipping a token does no harm. */
    if (base->confirm_reads)
        hfi_sql_add(text,
                    ";UPDATE holdfast_buckets SET counter = counter + 1"
                    " WHERE bucket = 0 AND format = %d",
                    HFI_SQL_FORMAT);
    hfi_sql_add(text, ";%s", HFI_MYSQL_UNACKNOWLEDGED);
    struct hfi_sql_result counts = {0};
    int64_t after = 0;
    hf_status status = hfi_sql_text_status(text);
    if (status == HF_OK)
        status = hfi_mysql_query_two(base, text->data, result, &counts, call);
    if (status != HF_OK && result->columns > 0) /* the routine itself has committed */
        base->fault = HFI_SQL_LOST;
    if (status == HF_OK)
        status = read_count(base, &counts, &after);
    if (status == HF_OK)
        status = compare(base, ((struct hfi_mysql_connection *)base)->unacknowledged, after);
    hfi_sql_result_free(&counts);
    return status;
}
