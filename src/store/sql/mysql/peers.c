/* MySQL's part of the peers' layouts. */
#include "store/sql/mysql/mysql.h"
#include "store/sql/peers/dialect.h"

static const struct hfi_sql_macro macros[] = {
    {"utc", "{micros}UTC_TIMESTAMP(6){end_micros}"},
    {"micros", "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', "},
    {"end_micros", ")"},
    {"time", "TIMESTAMPADD(MICROSECOND, "},
    {"end_time", ", CAST('1970-01-01' AS DATETIME(6)))"},
    {"in_zone", "{micros}CONVERT_TZ({time}"},
    {"end_in_zone", "{end_time}, '+00:00', '{zone}'){end_micros}"},
    {"bytes", "CAST(CONVERT("},
    {"end_bytes", " USING utf8mb4) AS BINARY)"},
    {"div", "DIV"},
    {"writable", "NOT (" HFI_MYSQL_READ_ONLY ")"},
    /* At a stricter level, an UPDATE that scans waits for rows that it does not want. */
    {"begin_lazy", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"},
    {"begin_durable", "{begin_lazy}"},
    {"set_named_zone", "SET time_zone = '{session_zone}';"},
    {"set_offset", "{set_named_zone}"},
    {"from_nothing", "FROM DUAL"},
    {"unless_present", "ON DUPLICATE KEY UPDATE {key_column} = {key_column}"},
    {"delete", "DELETE {table}"}, /* the form for several tables: see driver.c */
    {"describe", "SHOW COLUMNS FROM {table}"},
    {"this_table", "table_schema = COALESCE(NULLIF('{schema_name}', ''), DATABASE())"
                   " AND table_name = '{table_name}'"},
    {"unsafe_table",
     "SELECT 1 FROM information_schema.tables WHERE {this_table} AND (engine <> 'InnoDB' OR NOT "
     "EXISTS (SELECT 1 FROM information_schema.statistics WHERE {this_table} AND non_unique = 0))"},
    {NULL, NULL},
};

/* The column's own collation then decides which names are one lock, as it does for Java. */
static void add_text(struct hfi_sql_text *statement, const char *text)
{
    hfi_sql_add(statement, "_utf8mb4 x'");
    hfi_sql_add_hex(statement, text, strlen(text));
    hfi_sql_add(statement, "'");
}

const struct hfi_sql_peer_dialect hfi_mysql_peers = {
    .macros = macros,
    .add_text = add_text,
    .unsafe_table = "the table of locks is not InnoDB or has no primary key, so two clients can be "
                    "granted one lock",
    .mend_table = "create it as the Java library's documentation does",
};
