#include "store/sql/part.h"

#include <stdlib.h>

static const char tables_source[] =
#include "tables.sql.inc"
    ;

const struct hfi_sql_part hfi_sql_base_part = {tables_source, hfi_sql_routines,
                                               sizeof hfi_sql_routines / sizeof *hfi_sql_routines};

hf_status hfi_sql_script(const struct hfi_sql_dialect *dialect,
                         const struct hfi_sql_part *const *parts, size_t count, char **script)
{
    struct hfi_sql_text text = {0};
    hfi_sql_add(&text, "-- holdfast schema, version %d\n", HFI_SQL_FORMAT);
    hfi_sql_expand(&text, dialect->macros, "{begin_script}\n");
    for (size_t i = 0; i < count; i++) {
        hfi_sql_expand(&text, dialect->macros, parts[i]->tables);
        for (size_t j = 0; dialect->define && j < parts[i]->routine_count; j++)
            dialect->define(&parts[i]->routines[j], &text);
    }
    hfi_sql_expand(&text, dialect->macros, "{end_script}\n");
    if (text.failed)
        free(text.data);
    *script = text.failed ? NULL : text.data;
    return hfi_sql_text_status(&text);
}
