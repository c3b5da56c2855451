#include "table.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

enum { GAP = 2 };

void table_text(struct table *table, enum colour colour, const char *text)
{
    char cell[HF_NAME_MAX + 1];
    snprintf(cell, sizeof cell, "%s", *text ? text : "-");
    int width = make_printable(cell, INT_MAX);
    size_t column = table->column;
    bool last = !table->headings[column + 1];
    table->column = last ? 0 : column + 1;
    table->widths[column] = MAX(table->widths[column], width);
    if (!table->printing)
        return;
    print_in(colour, cell);
    if (last)
        putchar('\n');
    else
        printf("%*s", table->widths[column] - width + GAP, "");
}

void table_number(struct table *table, bool known, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    table_text(table, PLAIN, known ? text : "");
}

void table_start_printing(struct table *table)
{
    table->printing = true;
    for (size_t i = 0; table->headings[i]; i++)
        table_text(table, BOLD, table->headings[i]);
}
