/* SQLite's part of work on the user's tables. */
#include <stdio.h>

#include "store/sql/rows/dialect.h"
#include "store/sql/sqlite/sqlite.h"

/* The caller's busy timeout could outlast the wait, so it is off meanwhile, and the core tries
 * again instead. A busy handler of the caller's own reads as 0, and stays. */
static hf_status limit_session(struct hfi_sql_connection *connection, bool writing, int64_t ms,
                               struct hfi_sql_undo *undo)
{
    (void)writing;
    (void)ms;
    struct hfi_sql_result result;
    hf_status status = hfi_sql_query_theirs(connection, "PRAGMA busy_timeout", &result);
    int before = result.rows == 1 ? (int)hfi_sql_cell_number(hfi_sql_row(&result, 0), 0) : 0;
    hfi_sql_result_free(&result);
    if (before > 0) {
        snprintf(undo->statement, sizeof undo->statement, "PRAGMA busy_timeout = %d", before);
        sqlite3_busy_timeout(((struct hfi_sqlite_connection *)connection)->db, 0);
    }
    return status;
}

static hf_status create_fences(struct hfi_sql_connection *connection, const char *statement)
{
    return hfi_sql_query_theirs(connection, statement, NULL);
}

const struct hfi_sql_row_dialect hfi_sqlite_rows = {
    .upsert = "ON CONFLICT (name) DO UPDATE SET token = MAX(token, excluded.token)",
    .times_lone_update = true,
    .limit_session = limit_session,
    .create_fences = create_fences,
};
