/* Two calls may spell one row differently, and must still give it the same place. So rows are first
 * compared loosely, without what a database may ignore: the order of a key's columns, the case of
 * ASCII letters, spaces at either end, a number's type and leading zeros, and whether the schema is
 * named. Only rows that tie are compared by their exact spelling. */
#include "data/row_order.h"

#include <stdio.h>

#include "base/text.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Unlike tolower(), this is the same in every locale. */
static int fold(unsigned char letter, bool loosely)
{
    return loosely && letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static int compare_bytes(const char *a, size_t a_size, const char *b, size_t b_size, bool loosely)
{
    for (size_t i = 0; i < a_size && i < b_size; i++) {
        int order = fold((unsigned char)a[i], loosely) - fold((unsigned char)b[i], loosely);
        if (order != 0)
            return order;
    }
    return COMPARE(a_size, b_size);
}

static int compare_names(const char *a, const char *b, bool loosely)
{
    return compare_bytes(a, a ? strlen(a) : 0, b, b ? strlen(b) : 0, loosely);
}

/* Text and bytes become trimmed text, or the whole number that they spell. */
static hf_column loosen(hf_column column)
{
    if (column.type != HF_COLUMN_TEXT && column.type != HF_COLUMN_BYTES)
        return column;
    const char *text = column.size > 0 ? column.data : "";
    size_t size = column.size;
    for (; size > 0 && *text == ' '; size--)
        text++;
    while (size > 0 && text[size - 1] == ' ')
        size--;
    char digits[64];
    int64_t integer;
    if (size < sizeof digits) {
        snprintf(digits, sizeof digits, "%.*s", (int)size, text);
        if (hfi_parse_int(digits + (*digits == '+'), &integer))
            return hf_column_integer(column.name, integer);
    }
    return (hf_column){column.name, HF_COLUMN_TEXT, 0, text, size};
}

static int compare_columns(const hf_column *first, const hf_column *second, bool loosely)
{
    hf_column a = loosely ? loosen(*first) : *first;
    hf_column b = loosely ? loosen(*second) : *second;
    int order = compare_names(a.name, b.name, loosely);
    if (order == 0)
        order = COMPARE(a.type, b.type);
    if (order != 0 || a.type == HF_COLUMN_NULL)
        return order;
    return a.type == HF_COLUMN_INTEGER ? COMPARE(a.integer, b.integer)
                                       : compare_bytes(a.data, a.size, b.data, b.size, loosely);
}

static int by_column(const void *a, const void *b)
{
    return compare_columns(a, b, true);
}

static void sort_key(const hf_row_ref *ref, hf_column key[HFI_KEY_COLUMNS_MAX])
{
    memcpy(key, ref->key, ref->key_count * sizeof *key);
    qsort(key, ref->key_count, sizeof *key, by_column);
}

static int compare_rows(const hf_row_ref *a, const hf_row_ref *b, bool loosely)
{
    hf_column a_key[HFI_KEY_COLUMNS_MAX];
    hf_column b_key[HFI_KEY_COLUMNS_MAX];
    sort_key(a, a_key);
    sort_key(b, b_key);
    int order = compare_names(a->table, b->table, loosely);
    for (size_t i = 0; order == 0 && i < a->key_count && i < b->key_count; i++)
        order = compare_columns(&a_key[i], &b_key[i], loosely);
    if (order == 0)
        order = COMPARE(a->key_count, b->key_count);
    return order != 0 ? order : compare_names(a->schema, b->schema, loosely);
}

static int by_row(const void *first, const void *second)
{
    const hf_row_ref *a = &((const struct hfi_row_target *)first)->ref;
    const hf_row_ref *b = &((const struct hfi_row_target *)second)->ref;
    int order = compare_rows(a, b, true);
    return order != 0 ? order : compare_rows(a, b, false);
}

const hf_row_ref *hfi_row_sort(struct hfi_row_target *targets, size_t count)
{
    qsort(targets, count, sizeof *targets, by_row);
    for (size_t i = 1; i < count; i++)
        if (by_row(&targets[i - 1], &targets[i]) == 0)
            return &targets[i].ref;
    return NULL;
}
