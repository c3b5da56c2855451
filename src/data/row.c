#include "data/row.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/text.h"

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
static hf_status note(hf_row *row, hf_status status)
{
    if (status != HF_OK && row->failure == HF_OK) {
        row->failure = status;
        hfi_save_error(row->message);
    }
    return status;
}

/* NULL after a failure, which it notes. */
static const hf_column *find(hf_row *row, const char *name)
{
    for (size_t i = 0; name && i < row->count; i++)
        if (strcmp(row->columns[i].name, name) == 0)
            return &row->columns[i];
    note(row, hfi_fail(HF_INVALID, "the table '%s' has no column '%s'", row->update->table,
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
    return note(row, hfi_fail(HF_INVALID, "the column '%s' is %s", name,
                              column->data ? "not a whole number" : "NULL"));
}

hf_status hf_row_get_integer(hf_row *row, const char *name, int64_t *integer)
{
    if (!row || !integer)
        return hfi_fail(HF_INVALID, "hf_row_get_integer: the row or the place for it is NULL");
    return read_integer(row, name, false, integer);
}

static hf_status change(hf_row *row, hf_column value)
{
    const hf_column *column = find(row, value.name);
    if (!column)
        return HF_INVALID;
    if (value.type != HF_COLUMN_TEXT && value.type != HF_COLUMN_BYTES)
        value.size = 0;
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
    const hf_row_options *options = &row->update->options;
    hf_status status = hfi_row_check_column(&column);
    if (status == HF_OK &&
        (is_named(options->version_column, &column) || is_named(options->fence_column, &column)))
        status = hfi_fail(HF_INVALID, "the column '%s' is holdfast's to set", column.name);
    return note(row, status == HF_OK ? change(row, column) : status);
}

static hf_status decide(const struct hfi_row_update *update, hf_row *row)
{
    const hf_row_options *options = &update->options;
    int64_t seen = 0;
    if ((options->fence_column && read_integer(row, options->fence_column, true, &seen) != HF_OK) ||
        (options->version_column &&
         read_integer(row, options->version_column, true, &row->version) != HF_OK))
        return HF_INVALID;
    if (options->fence < seen)
        return hfi_fail(HF_FENCED, "the row of '%s' has seen a later token than %" PRId64,
                        update->table, options->fence);
    if (row->version == INT64_MAX)
        return hfi_fail(HF_INVALID, "the column '%s' can rise no further", options->version_column);

    unsigned forks = hfi_forks();
    hf_status status = update->callback(row, update->arg);
    if (forks != hfi_forks())
        return hfi_fail(HF_INVALID, "after fork(), this update belongs to the parent process");
    if (row->failure != HF_OK)
        return hfi_fail(row->failure, "%s", row->message);
    if (status != HF_OK)
        return hfi_fail(status, "the callback ended the update of '%s': %s", update->table,
                        hf_status_text(status));
    if (options->fence > seen)
        status = change(row, hf_column_integer(options->fence_column, options->fence));
    if (status == HF_OK && row->change_count > 0 && options->version_column)
        status = change(row, hf_column_integer(options->version_column, row->version + 1));
    return status;
}

hf_status hfi_row_decide(struct hfi_row_update *update, hf_row *row)
{
    row->update = update;
    hf_status status = decide(update, row);
    update->refused = status != HF_OK;
    return status;
}
