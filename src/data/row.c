#include "data/row.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/process.h"
#include "base/text.h"

enum { INSERT_COLUMNS_MAX = 1000 };

hf_status hfi_row_check_column(const hf_column *column)
{
    if (hfi_check_name("column's name", column->name) != HF_OK)
        return HF_INVALID;
    if (column->type == HF_COLUMN_NULL || column->type == HF_COLUMN_INTEGER)
        return HF_OK;
    if ((column->type != HF_COLUMN_TEXT && column->type != HF_COLUMN_BYTES) ||
        (!column->data && column->size > 0))
        return hfi_fail(HF_INVALID, "the value for '%s' has an unknown type or no data",
                        column->name);
    if (column->size > HF_VALUE_MAX)
        return hfi_fail(HF_INVALID, "the value for '%s' is larger than the limit of 512 KiB",
                        column->name);
    if (column->type == HF_COLUMN_TEXT && column->size > 0 && memchr(column->data, 0, column->size))
        return hfi_fail(HF_INVALID, "the text for '%s' has a NUL; pass it as bytes", column->name);
    return HF_OK;
}

/* Keeps the first failure, so that a callback which overlooks one still writes nothing. */
static hf_status note(hf_rows *rows, hf_status status)
{
    if (status != HF_OK && rows->failure == HF_OK) {
        rows->failure = status;
        hfi_save_error(rows->message);
    }
    return status;
}

/* NULL after a failure, which it notes. */
static const hf_column *find(hf_row *row, const char *name)
{
    for (size_t i = 0; name && i < row->count; i++)
        if (strcmp(row->columns[i].name, name) == 0)
            return &row->columns[i];
    note(row->rows, hfi_fail(HF_INVALID, "the table '%s' has no column '%s'", row->ref->table,
                             name ? name : ""));
    return NULL;
}

hf_status hf_row_get(hf_row *row, const char *name, const char **data, size_t *size)
{
    if (!row || !data)
        return hfi_fail(HF_INVALID, "hf_row_get: the row or the place for the value is NULL");
    const hf_column *column = find(row, name);
    *data = column ? column->data : NULL;
    if (size)
        *size = column ? column->size : 0;
    return column ? HF_OK : HF_INVALID;
}

static hf_status read_integer(hf_row *row, const char *name, bool null_is_zero, int64_t *integer)
{
    *integer = 0;
    const hf_column *column = find(row, name);
    if (!column)
        return HF_INVALID;
    if (column->data ? strlen(column->data) == column->size && hfi_parse_int(column->data, integer)
                     : null_is_zero)
        return HF_OK;
    return note(row->rows, hfi_fail(HF_INVALID, "the column '%s' is %s", name,
                                    column->data ? "not a whole number" : "NULL"));
}

hf_status hf_row_get_integer(hf_row *row, const char *name, int64_t *integer)
{
    if (!row || !integer)
        return hfi_fail(HF_INVALID, "hf_row_get_integer: the row or the place for it is NULL");
    return read_integer(row, name, false, integer);
}

static size_t size_of_data(const hf_column *column)
{
    return column->type == HF_COLUMN_TEXT || column->type == HF_COLUMN_BYTES ? column->size : 0;
}

static hf_status change(hf_row *row, hf_column value)
{
    const hf_column *column = find(row, value.name);
    if (!column)
        return HF_INVALID;
    value.size = size_of_data(&value);
    void *copy = malloc(value.size + 1);
    if (!copy || (!row->changes && !(row->changes = calloc(row->count, sizeof *row->changes)))) {
        free(copy);
        return hfi_no_memory();
    }
    value.name = column->name;
    value.data = value.size > 0 ? memcpy(copy, value.data, value.size) : copy;

    size_t at = 0;
    while (at < row->change_count && row->changes[at].name != value.name)
        at++;
    if (at < row->change_count)
        free((void *)row->changes[at].data);
    else
        row->change_count++;
    row->changes[at] = value;
    return HF_OK;
}

static bool is_named(const char *name, const hf_column *column)
{
    return name && strcmp(name, column->name) == 0;
}

hf_status hf_row_set(hf_row *row, hf_column column)
{
    if (!row)
        return hfi_fail(HF_INVALID, "hf_row_set: the row is NULL");
    const hf_row_ref *ref = row->ref;
    hf_status status = hfi_row_check_column(&column);
    if (status == HF_OK &&
        (is_named(ref->version_column, &column) || is_named(ref->fence_column, &column)))
        status = hfi_fail(HF_INVALID, "the column '%s' is holdfast's to set", column.name);
    return note(row->rows, status == HF_OK ? change(row, column) : status);
}

hf_row *hf_rows_get(hf_rows *rows, size_t index)
{
    if (!rows) {
        hfi_set_error("hf_rows_get: the rows are NULL");
        return NULL;
    }
    for (size_t i = 0; i < rows->update->count; i++)
        if (rows->update->targets[i].index == index)
            return &rows->list[i];
    note(rows, hfi_fail(HF_INVALID, "hf_rows_get: there is no row %zu among %zu", index,
                        rows->update->count));
    return NULL;
}

/* Copies to *room, and moves that on. */
static const char *pack(char **room, const void *data, size_t size)
{
    char *copy = *room;
    if (size > 0)
        memcpy(copy, data, size);
    *room += size;
    return copy;
}

static hf_status insert(hf_rows *rows, const char *table, const hf_column *columns, size_t count)
{
    if (hfi_check_name("table's name", table) != HF_OK)
        return HF_INVALID;
    if (!columns || count < 1 || count > INSERT_COLUMNS_MAX)
        return hfi_fail(HF_INVALID, "a new row has from 1 to %d columns", INSERT_COLUMNS_MAX);
    if (rows->insert_count == HF_ROWS_MAX)
        return hfi_fail(HF_INVALID, "an update inserts at most %d rows", HF_ROWS_MAX);
    size_t size = sizeof(struct hfi_row_insert) + count * sizeof *columns + strlen(table) + 1;
    for (size_t i = 0; i < count; i++) {
        if (hfi_row_check_column(&columns[i]) != HF_OK)
            return HF_INVALID;
        size += strlen(columns[i].name) + 1 + size_of_data(&columns[i]);
    }
    struct hfi_row_insert *made = malloc(size);
    if (!made)
        return hfi_no_memory();
    char *room = (char *)&made->columns[count];
    made->table = pack(&room, table, strlen(table) + 1);
    made->count = count;
    for (size_t i = 0; i < count; i++) {
        hf_column *column = &made->columns[i];
        *column = columns[i];
        column->name = pack(&room, column->name, strlen(column->name) + 1);
        column->size = size_of_data(column);
        column->data = pack(&room, column->data, column->size);
    }
    LL_APPEND(rows->inserts, made);
    rows->insert_count++;
    return HF_OK;
}

hf_status hf_rows_insert(hf_rows *rows, const char *table, const hf_column *columns, size_t count)
{
    if (!rows)
        return hfi_fail(HF_INVALID, "hf_rows_insert: the rows are NULL");
    return note(rows, insert(rows, table, columns, count));
}

static hf_status read_fence(hf_row *row, int64_t *seen)
{
    *seen = 0;
    return row->ref->fence_column ? read_integer(row, row->ref->fence_column, true, seen) : HF_OK;
}

static hf_status admit(hf_row *row)
{
    const hf_row_ref *ref = row->ref;
    int64_t seen;
    if (read_fence(row, &seen) != HF_OK ||
        (ref->version_column &&
         read_integer(row, ref->version_column, true, &row->version) != HF_OK))
        return HF_INVALID;
    if (ref->fence < seen)
        return hfi_fail(HF_FENCED, "the row of '%s' has seen a later token than %" PRId64,
                        ref->table, ref->fence);
    if (row->version == INT64_MAX)
        return hfi_fail(HF_INVALID, "the column '%s' can rise no further", ref->version_column);
    return HF_OK;
}

/* Adds the new fence and version to the row's changes. */
static hf_status stamp(hf_row *row)
{
    const hf_row_ref *ref = row->ref;
    int64_t seen;
    hf_status status = read_fence(row, &seen);
    if (status == HF_OK && ref->fence > seen)
        status = change(row, hf_column_integer(ref->fence_column, ref->fence));
    if (status == HF_OK && row->change_count > 0 && ref->version_column)
        status = change(row, hf_column_integer(ref->version_column, row->version + 1));
    return status;
}

static hf_status call_back(const struct hfi_row_update *update, hf_rows *rows)
{
    unsigned forks = hfi_forks();
    hf_status status = update->callback(rows, update->arg);
    if (forks != hfi_forks())
        return hfi_fail(HF_INVALID, "after fork(), this update belongs to the parent process");
    if (rows->failure != HF_OK)
        return hfi_fail(rows->failure, "%s", rows->message);
    if (status != HF_OK)
        return hfi_fail(status, "the callback ended the update of '%s': %s",
                        update->targets->ref.table, hf_status_text(status));
    return HF_OK;
}

hf_status hfi_row_decide(struct hfi_row_update *update, hf_rows *rows)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < update->count && status == HF_OK; i++)
        status = admit(&rows->list[i]);
    if (status == HF_OK)
        status = call_back(update, rows);
    for (size_t i = 0; i < update->count && status == HF_OK; i++)
        status = stamp(&rows->list[i]);
    update->refused = status != HF_OK;
    return status;
}
