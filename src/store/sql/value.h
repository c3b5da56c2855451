/* What goes to a database and comes back: text of statements, values and results. */
#ifndef HOLDFAST_SQL_VALUE_H
#define HOLDFAST_SQL_VALUE_H

#include <stdbool.h>
#include <string.h>

#include "base/error.h"

/* A growing string, which starts zeroed. Running out of memory is reported once, at the end. */
struct hfi_sql_text {
    char *data; /* for the owner to free() */
    size_t size;
    size_t capacity;
    bool failed;
};

void hfi_sql_add(struct hfi_sql_text *text, const char *format, ...) HFI_PRINTF(2, 3);
void hfi_sql_add_bytes(struct hfi_sql_text *text, const void *bytes, size_t size);
void hfi_sql_add_hex(struct hfi_sql_text *text, const void *bytes, size_t size);

static inline hf_status hfi_sql_text_status(const struct hfi_sql_text *text)
{
    return text->failed ? hfi_no_memory() : HF_OK;
}

/* The database converts TEXT, which is UTF-8, to the type that the statement needs there. BYTES are
 * for binary columns. */
enum hfi_sql_type { HFI_SQL_NULL, HFI_SQL_NUMBER, HFI_SQL_TEXT, HFI_SQL_BYTES };

struct hfi_sql_value {
    enum hfi_sql_type type;
    int64_t number;
    const char *data;
    size_t size;
};

static inline struct hfi_sql_value hfi_sql_number(int64_t number)
{
    return (struct hfi_sql_value){.type = HFI_SQL_NUMBER, .number = number};
}

static inline struct hfi_sql_value hfi_sql_string(enum hfi_sql_type type, const char *string)
{
    return (struct hfi_sql_value){.type = type, .data = string, .size = strlen(string)};
}

/* Numbers come back as TEXT. The data is NULL only for a NULL, and is followed by a NUL. */
struct hfi_sql_cell {
    enum hfi_sql_type type;
    char *data;
    size_t size;
};

/* Starts zeroed. */
struct hfi_sql_result {
    size_t columns;
    size_t rows;
    int64_t affected;           /* rows that a write matched, whether or not they changed */
    struct hfi_sql_cell *cells; /* the names of the columns, and then each row */
    size_t count;
    size_t capacity;
};

static inline const char *hfi_sql_column_name(const struct hfi_sql_result *result, size_t column)
{
    return result->cells[column].data;
}

static inline struct hfi_sql_cell *hfi_sql_row(const struct hfi_sql_result *result, size_t row)
{
    return &result->cells[(row + 1) * result->columns];
}

/* `otherwise` if the cell is NULL or not a whole number. */
int64_t hfi_sql_cell_number(const struct hfi_sql_cell *cell, int64_t otherwise);

/* Copies the next cell into a result whose `columns` is set. False if memory ran out. */
bool hfi_sql_result_add(struct hfi_sql_result *result, enum hfi_sql_type type, const void *data,
                        size_t size);

/* Leaves the result zeroed. */
void hfi_sql_result_free(struct hfi_sql_result *result);

#endif
