#include "data/row_request.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "data/row.h"
#include "data/row_order.h"
#include "lock/client.h"

hf_status hfi_row_fail(hf_status status, const hf_row_ref *ref, const char *what)
{
    hfi_set_error("the row of '%s' with", ref->table);
    for (size_t i = 0; i < ref->key_count; i++) {
        const hf_column *column = &ref->key[i];
        char value[80] = "NULL";
        if (column->type == HF_COLUMN_INTEGER)
            snprintf(value, sizeof value, "%" PRId64, column->integer);
        else if (column->type == HF_COLUMN_TEXT)
            snprintf(value, sizeof value, "'%.*s'", (int)hfi_min((int64_t)column->size, 64),
                     column->size > 0 ? (const char *)column->data : "");
        else if (column->type == HF_COLUMN_BYTES)
            snprintf(value, sizeof value, "(%zu bytes)", column->size);
        hfi_set_error("%s%s %s = %s", hf_last_error(), i ? "," : "", column->name, value);
    }
    return hfi_fail(status, "%s %s", hf_last_error(), what);
}

static const char *own_or_usual(const char *own, const char *usual)
{
    return !own ? usual : *own ? own : NULL;
}

static hf_row_ref complete(hf_row_ref ref, const hf_row_options *options)
{
    bool unfenced = ref.fence_column && !*ref.fence_column;
    if (ref.fence == 0 && !unfenced)
        ref.fence = options->fence;
    ref.schema = own_or_usual(ref.schema, options->schema);
    ref.version_column = own_or_usual(ref.version_column, options->version_column);
    ref.fence_column = own_or_usual(ref.fence_column, options->fence_column);
    return ref;
}

static hf_status check_ref(const hf_row_ref *ref, bool optimistic)
{
    if (!ref->key || ref->key_count < 1 || ref->key_count > HFI_KEY_COLUMNS_MAX)
        return hfi_fail(HF_INVALID, "a key has from 1 to %d columns", HFI_KEY_COLUMNS_MAX);
    hf_status status = hfi_check_name("table's name", ref->table);
    for (size_t i = 0; i < ref->key_count && status == HF_OK; i++)
        status = hfi_row_check_column(&ref->key[i]);
    if (status != HF_OK)
        return status;
    if (optimistic && !ref->version_column)
        return hfi_fail(HF_INVALID, "an optimistic update needs a version column");
    if (ref->fence_column ? ref->fence <= 0 : ref->fence != 0)
        return hfi_fail(HF_INVALID, "a fence column and a positive token go together");
    if (ref->fence_column && ref->version_column &&
        strcmp(ref->fence_column, ref->version_column) == 0)
        return hfi_fail(HF_INVALID, "the version and the fence need a column each");
    return ref->schema ? hfi_check_name("schema's name", ref->schema) : HF_OK;
}

static hf_status add_targets(struct hfi_row_update *update, const hf_row_ref *refs, size_t count,
                             const hf_row_options *options)
{
    if (!refs || count < 1 || count > HF_ROWS_MAX)
        return hfi_fail(HF_INVALID, "an update has from 1 to %d rows", HF_ROWS_MAX);
    update->targets = calloc(count, sizeof *update->targets);
    if (!update->targets)
        return hfi_no_memory();
    update->count = count;
    for (size_t i = 0; i < count; i++) {
        update->targets[i] = (struct hfi_row_target){complete(refs[i], options), i};
        if (check_ref(&update->targets[i].ref, update->optimistic) != HF_OK)
            return HF_INVALID;
    }
    /* The later write would undo the earlier, and a transfer to oneself would make money. */
    const hf_row_ref *twice = hfi_row_sort(update->targets, count);
    return twice ? hfi_row_fail(HF_INVALID, twice, "is named twice") : HF_OK;
}

hf_status hfi_row_update_init(struct hfi_row_update *update, const hf_row_ref *refs, size_t count,
                              int64_t wait_ms, const hf_row_options *options)
{
    hf_row_options ours = HF_ROW_OPTIONS_INIT;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the last field is a pointer */
    hf_status status = hfi_copy_options(&ours, options, HFI_SIZE_THROUGH(hf_row_options, cancel));
    if (status != HF_OK)
        return status;
    if (!update->callback)
        return hfi_fail(HF_INVALID, "the callback of an update is NULL");
    if (ours.strategy != HF_ROW_PESSIMISTIC && ours.strategy != HF_ROW_OPTIMISTIC)
        return hfi_fail(HF_INVALID, "the strategy is HF_ROW_PESSIMISTIC or HF_ROW_OPTIMISTIC");
    if (ours.schema && hfi_check_name("schema's name", ours.schema) != HF_OK)
        return HF_INVALID;
    update->terms.deadline = hfi_after(hfi_now(), wait_ms);
    update->terms.cancel = ours.cancel;
    update->schema = ours.schema;
    update->optimistic = ours.strategy == HF_ROW_OPTIMISTIC;
    update->decide = hfi_row_decide;
    return add_targets(update, refs, count, &ours);
}

void hfi_row_update_free(struct hfi_row_update *update)
{
    free(update->targets);
}
