/* Which server a session has reached, and whether it finds the tables that its peers use. */
#include "store/sql/address.h"
#include "store/sql/postgres/postgres.h"
#include "store/sql/request.h"

static const char session_source[] =
#include "session.sql.inc"
    ;

enum { SERVER, SCHEMA, ROLE, FLAW, COLUMNS };

static hf_status refuse_schema(const struct hfi_sql_cell *row)
{
    if (strcmp(row[FLAW].data, "temporary") == 0)
        return hfi_fail(HF_DENIED, "the search_path would put the tables in pg_temp, where they "
                                   "would exclude nobody; put a lasting schema first");
    return hfi_fail(HF_DENIED,
                    "the role lacks USAGE on the schema where its search_path puts the tables; "
                    "have an administrator run GRANT USAGE ON SCHEMA %s TO %s",
                    row[SCHEMA].data, row[ROLE].data);
}

hf_status hfi_postgres_check_session(struct hfi_sql_connection *connection, bool is_new,
                                     const struct hfi_call *call)
{
    struct hfi_sql_result result;
    hf_status status = hfi_sql_query(connection, session_source, NULL, 0, &result, call);
    if (status == HF_OK && (result.rows != 1 || result.columns != COLUMNS))
        status = hfi_sql_malformed();
    if (status == HF_OK) {
        const struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
        /* Before any refusal, so that tables which appear out of reach end the older sessions. */
        if (is_new)
            hfi_sql_found_server(connection, hfi_sql_cell_number(&row[SERVER], 0));
        if (row[FLAW].data && connection->pool != &connection->sql->user_pool)
            status = refuse_schema(row);
    }
    hfi_sql_result_free(&result);
    return status;
}
