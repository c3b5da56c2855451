/* Columns that line up on a terminal. The caller gives every row twice: once to be measured, and
 * again, after table_start_printing(), to be printed. */
#ifndef HOLDFAST_CLI_TABLE_H
#define HOLDFAST_CLI_TABLE_H

#include "text.h"

enum { COLUMNS_MAX = 10 };

struct table {
    const char *headings[COLUMNS_MAX + 1]; /* ends with NULL */
    int widths[COLUMNS_MAX];
    size_t column;
    bool printing;
};

/* Adds the next cell. A row ends with its last column. Empty text shows as "-". */
void table_text(struct table *table, enum colour colour, const char *text);

/* Shows "-" unless the number is known. */
void table_number(struct table *table, bool known, int64_t number);

/* Prints the headings. */
void table_start_printing(struct table *table);

#endif
