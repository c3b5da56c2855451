/* Writing statements about the user's tables. Names are quoted, and values are bound. */
#ifndef HOLDFAST_SQL_ROWS_STATEMENT_H
#define HOLDFAST_SQL_ROWS_STATEMENT_H

#include "store/sql/rows/dialect.h"

/* Whoever runs it frees it. */
struct hfi_sql_statement {
    const struct hfi_sql *sql;
    enum hfi_sql_verb verb;
    struct hfi_sql_text text;
    struct hfi_sql_text values; /* an array of hfi_sql_value */
    size_t count;
};

/* Adds the next $N. */
void hfi_sql_add_value(struct hfi_sql_statement *statement, struct hfi_sql_value value);

struct hfi_sql_statement hfi_sql_select_row(const struct hfi_sql *sql, const hf_row_ref *ref,
                                            enum hfi_sql_verb verb);

/* If `guarded`, it matches only while the row's version and fence still allow the write. */
struct hfi_sql_statement hfi_sql_update_row(const struct hfi_sql *sql, const hf_row *row,
                                            bool guarded);

struct hfi_sql_statement hfi_sql_insert_row(const struct hfi_sql *sql, const char *schema,
                                            const struct hfi_row_insert *insert);

/* A write that matches no row. On SQLite it takes the lock of the table's file. */
struct hfi_sql_statement hfi_sql_write_nothing(const struct hfi_sql *sql, const hf_row_ref *ref);

#endif
