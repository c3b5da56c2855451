/* Which server a session has reached, and whether it finds the tables that its peers use. */
#include <stdlib.h>

#include "store/sql/address.h"
#include "store/sql/postgres/postgres.h"
#include "store/sql/request.h"
#include "store/sql/routine.h"

static const char session_source[] =
#include "session.sql.inc"
    ;

static const struct hfi_sql_macro usual[] = {
    {"server", "CAST(date_part('epoch', pg_postmaster_start_time()) * 1000000 AS BIGINT)"},
    {"has_tables", "EXISTS (SELECT FROM pg_catalog.pg_class WHERE relnamespace = n.oid AND relname"
                   " IN ('holdfast_buckets', 'holdfast_claims', 'holdfast_records'))"},
    {NULL, NULL},
};

/* For a role from which the catalog is hidden. It knows a server by its own address, and must
 * suppose that a schema which it may not use has the tables. */
static const struct hfi_sql_macro restricted[] = {
    {"server", "hashtext(concat(inet_server_addr(), ' ', current_setting('port'))) + 4294967296"},
    {"has_tables",
     "CASE WHEN n.oid IS NULL THEN false"
     " WHEN NOT has_schema_privilege(n.oid, 'USAGE') THEN true"
     " ELSE to_regclass(quote_ident(asked.name) || '.holdfast_claims') IS NOT NULL END"},
    {NULL, NULL},
};

enum { SERVER, SCHEMA, ROLE, FLAW, STANDBYS, COLUMNS };

static hf_status ask(struct hfi_sql_connection *connection, const struct hfi_sql_macro *macros,
                     struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_text query = {0};
    hfi_sql_expand(&query, macros, session_source);
    hf_status status = hfi_sql_text_status(&query);
    if (status == HF_OK)
        status = hfi_sql_query(connection, query.data, NULL, 0, result, call);
    free(query.data);
    return status;
}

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
    struct hfi_postgres *postgres = (struct hfi_postgres *)connection->sql;
    struct hfi_sql_result result = {0};
    hf_status status = postgres->catalog_hidden ? HF_DENIED : ask(connection, usual, &result, call);
    if (status == HF_DENIED) {
        postgres->catalog_hidden = true;
        status = ask(connection, restricted, &result, call);
    }
    if (status == HF_OK && (result.rows != 1 || result.columns != COLUMNS))
        status = hfi_sql_malformed();
    if (status == HF_OK) {
        const struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
        if (row[STANDBYS].data)
            postgres->replicated = true;
        /* Before any refusal, so that tables which appear out of reach end the older sessions. */
        if (is_new)
            hfi_sql_found_server(connection, hfi_sql_cell_number(&row[SERVER], 0));
        if (row[FLAW].data && connection->pool != &connection->sql->user_pool)
            status = refuse_schema(row);
    }
    hfi_sql_result_free(&result);
    return status;
}
