#include "store/sql/rows/statement.h"

void hfi_sql_add_value(struct hfi_sql_statement *statement, struct hfi_sql_value value)
{
    hfi_sql_add_bytes(&statement->values, &value, sizeof value);
    hfi_sql_add(&statement->text, "$%zu", ++statement->count);
}

static void add_column_value(struct hfi_sql_statement *statement, const hf_column *column)
{
    static const enum hfi_sql_type types[] = {[HF_COLUMN_NULL] = HFI_SQL_NULL,
                                              [HF_COLUMN_INTEGER] = HFI_SQL_NUMBER,
                                              [HF_COLUMN_TEXT] = HFI_SQL_TEXT,
                                              [HF_COLUMN_BYTES] = HFI_SQL_BYTES};
    hfi_sql_add_value(statement,
                      (struct hfi_sql_value){types[column->type], column->integer,
                                             column->data ? column->data : "", column->size});
}

static void add_name(struct hfi_sql_statement *statement, const char *before, const char *name,
                     const char *after)
{
    hfi_sql_add(&statement->text, "%s", before);
    hfi_sql_add_identifier(&statement->text, statement->sql, name);
    hfi_sql_add(&statement->text, "%s", after);
}

static struct hfi_sql_statement start(const struct hfi_sql *sql, enum hfi_sql_verb verb,
                                      const char *words, const char *schema, const char *table)
{
    struct hfi_sql_statement statement = {.sql = sql, .verb = verb};
    if (schema)
        add_name(&statement, words, schema, ".");
    add_name(&statement, schema ? "" : words, table, "");
    return statement;
}

static void add_key(struct hfi_sql_statement *statement, const hf_row_ref *ref)
{
    for (size_t i = 0; i < ref->key_count; i++) {
        const hf_column *column = &ref->key[i];
        bool null = column->type == HF_COLUMN_NULL;
        add_name(statement, i ? " AND " : " WHERE ", column->name, null ? " IS NULL" : " = ");
        if (!null)
            add_column_value(statement, column);
    }
}

static void add_guards(struct hfi_sql_statement *statement, const hf_row *row)
{
    add_name(statement, " AND COALESCE(", row->ref->version_column, ", 0) = ");
    hfi_sql_add_value(statement, hfi_sql_number(row->version));
    if (row->ref->fence_column) {
        add_name(statement, " AND COALESCE(", row->ref->fence_column, ", 0) <= ");
        hfi_sql_add_value(statement, hfi_sql_number(row->ref->fence));
    }
}

struct hfi_sql_statement hfi_sql_select_row(const struct hfi_sql *sql, const hf_row_ref *ref,
                                            enum hfi_sql_verb verb)
{
    struct hfi_sql_statement statement =
        start(sql, verb, "SELECT * FROM ", ref->schema, ref->table);
    add_key(&statement, ref);
    return statement;
}

struct hfi_sql_statement hfi_sql_update_row(const struct hfi_sql *sql, const hf_row *row,
                                            bool guarded)
{
    struct hfi_sql_statement statement =
        start(sql, HFI_SQL_UPDATE, "UPDATE ", row->ref->schema, row->ref->table);
    for (size_t i = 0; i < row->change_count; i++) {
        add_name(&statement, i ? ", " : " SET ", row->changes[i].name, " = ");
        add_column_value(&statement, &row->changes[i]);
    }
    add_key(&statement, row->ref);
    if (guarded)
        add_guards(&statement, row);
    return statement;
}

struct hfi_sql_statement hfi_sql_insert_row(const struct hfi_sql *sql, const char *schema,
                                            const struct hfi_row_insert *insert)
{
    struct hfi_sql_statement statement =
        start(sql, HFI_SQL_INSERT, "INSERT INTO ", schema, insert->table);
    for (size_t i = 0; i < insert->count; i++)
        add_name(&statement, i ? ", " : " (", insert->columns[i].name, "");
    for (size_t i = 0; i < insert->count; i++) {
        hfi_sql_add(&statement.text, i ? ", " : ") VALUES (");
        add_column_value(&statement, &insert->columns[i]);
    }
    hfi_sql_add(&statement.text, ")");
    return statement;
}

struct hfi_sql_statement hfi_sql_write_nothing(const struct hfi_sql *sql, const hf_row_ref *ref)
{
    struct hfi_sql_statement statement =
        start(sql, HFI_SQL_UPDATE, "DELETE FROM ", ref->schema, ref->table);
    hfi_sql_add(&statement.text, " WHERE 0");
    return statement;
}
