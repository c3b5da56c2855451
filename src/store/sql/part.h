/* The schema comes in parts, each created when it is first used. So a feature can add tables and
 * routines without raising the format, which would lock earlier releases out. */
#ifndef HOLDFAST_SQL_PART_H
#define HOLDFAST_SQL_PART_H

#include "store/sql/routine.h"

struct hfi_sql_part {
    const char *tables; /* statements that may use macros, and that are safe to repeat */
    const struct hfi_sql_routine *routines;
    size_t routine_count;
};

/* Locks and records. The other parts may use its tables. */
extern const struct hfi_sql_part hfi_sql_base_part;

/* The script that creates the parts. On HF_OK the caller frees it. */
hf_status hfi_sql_script(const struct hfi_sql_dialect *dialect,
                         const struct hfi_sql_part *const *parts, size_t count, char **script);

#endif
