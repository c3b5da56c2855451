#include "store/sql/value.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* Lengthens the text, and returns the new part for the caller to fill. NULL on failure. */
static char *extend(struct hfi_sql_text *text, size_t size)
{
    if (!text->failed && text->size + size >= text->capacity) {
        size_t capacity = 2 * text->size + size + 512;
        char *data = realloc(text->data, capacity);
        text->failed = !data;
        if (data) {
            text->data = data;
            text->capacity = capacity;
        }
    }
    if (text->failed)
        return NULL;
    text->size += size;
    text->data[text->size] = '\0';
    return text->data + text->size - size;
}

void hfi_sql_add(struct hfi_sql_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *room = extend(text, size);
    va_start(args, format);
    if (room)
        vsnprintf(room, size + 1, format, args);
    va_end(args);
}

void hfi_sql_add_bytes(struct hfi_sql_text *text, const void *bytes, size_t size)
{
    char *room = extend(text, size);
    if (room && size > 0)
        memcpy(room, bytes, size);
}

void hfi_sql_add_hex(struct hfi_sql_text *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *from = bytes;
    char *room = extend(text, 2 * size);
    for (size_t i = 0; room && i < size; i++) {
        room[2 * i] = digits[from[i] >> 4];
        room[2 * i + 1] = digits[from[i] & 0xf];
    }
}

int64_t hfi_sql_cell_number(const struct hfi_sql_cell *cell, int64_t otherwise)
{
    int64_t number;
    return cell->data && hfi_parse_int(cell->data, &number) ? number : otherwise;
}

bool hfi_sql_result_add(struct hfi_sql_result *result, enum hfi_sql_type type, const void *data,
                        size_t size)
{
    if (result->count == result->capacity) {
        size_t capacity = 2 * result->capacity + 16;
        struct hfi_sql_cell *cells = reallocarray(result->cells, capacity, sizeof *cells);
        if (!cells)
            return false;
        result->cells = cells;
        result->capacity = capacity;
    }
    struct hfi_sql_cell cell = {.type = type};
    if (type != HFI_SQL_NULL) {
        cell.data = malloc(size + 1);
        if (!cell.data)
            return false;
        if (size > 0)
            memcpy(cell.data, data, size);
        cell.data[size] = '\0';
        cell.size = size;
    }
    result->cells[result->count++] = cell;
    if (result->count > result->columns)
        result->rows = result->count / result->columns - 1;
    return true;
}

void hfi_sql_result_free(struct hfi_sql_result *result)
{
    for (size_t i = 0; i < result->count; i++)
        free(result->cells[i].data);
    free(result->cells);
    *result = (struct hfi_sql_result){0};
}
