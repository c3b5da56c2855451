/* PostgreSQL's part of the peers' layouts. Each setting is local to the transaction, which keeps it
 * out of a pooler's other sessions. */
#include "store/sql/peers/dialect.h"
#include "store/sql/postgres/postgres.h"

static const struct hfi_sql_macro macros[] = {
    {"utc", "CAST(date_part('epoch', statement_timestamp()) * 1000000 AS BIGINT)"},
    /* An operator may have written 'infinity' to keep a job from running. */
    {"micros", "CAST(LEAST(GREATEST(date_part('epoch', CAST("},
    {"end_micros", " AS TIMESTAMP)), 0), 1e12) * 1000000 AS BIGINT)"},
    {"time", "(TIMESTAMP 'epoch' + INTERVAL '1 microsecond' * ("},
    {"end_time", "))"},
    {"in_zone", "{micros}timezone('{zone}', timezone('UTC', {time}"},
    {"end_in_zone", "{end_time})){end_micros}"},
    {"div", "/"},
    {"writable", "true"},
    {"begin_any", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
                  "SET LOCAL statement_timeout = {patience_ms};"},
    {"begin_lazy", "{begin_any}SET LOCAL synchronous_commit = off;"},
    /* The warning is the one that a commit has stopped waiting for its standby. */
    {"begin_durable",
     "{begin_any}SET LOCAL synchronous_commit = on;SET LOCAL client_min_messages = warning;"},
    {"set_named_zone", "SET LOCAL TIME ZONE '{session_zone}';"},
    {"set_offset", "SET LOCAL TIME ZONE INTERVAL '{session_zone}' HOUR TO MINUTE;"},
    {"unless_present", "ON CONFLICT ({unique_columns}) DO NOTHING"},
    {"delete", "DELETE"},
    {"describe", "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
                 " WHERE attrelid = CAST('{table}' AS regclass) AND attnum > 0"},
    {"unsafe_table",
     "SELECT 1 FROM pg_class WHERE oid = CAST('{table}' AS regclass) AND relpersistence = 'u'"},
    {NULL, NULL},
};

/* This form means the same whatever standard_conforming_strings is. */
static void add_text(struct hfi_sql_text *statement, const char *text)
{
    hfi_sql_add(statement, "E'");
    while (*text) {
        size_t plain = strcspn(text, "'\\{}\n");
        hfi_sql_add_bytes(statement, text, plain);
        text += plain;
        if (*text)
            hfi_sql_add(statement, "\\x%02x", (unsigned char)*text++);
    }
    hfi_sql_add(statement, "'");
}

const struct hfi_sql_peer_dialect hfi_postgres_peers = {
    .macros = macros,
    .folds_case = true,
    .add_text = add_text,
    .unsafe_table = "the table of locks is unlogged, so a crash or failover empties it",
    .mend_table = "run ALTER TABLE ... SET LOGGED on it",
};
