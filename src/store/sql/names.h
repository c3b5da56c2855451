/* Paging through the names in a table, by an index that starts with the namespace and the name. */
#ifndef HOLDFAST_SQL_NAMES_H
#define HOLDFAST_SQL_NAMES_H

#include "store/sql/request.h"

/* The names from `from` up to but not including `to`.
 *
 * No name has the bytes 0x01 or 0xff. So name + 0x01 sorts just after the name, and prefix + 0xff
 * just after all that start with the prefix. */
struct hfi_sql_range {
    char from[HF_NAME_MAX + 2];
    char to[HF_NAME_MAX + 2];
    bool more; /* after a page, whether there may be another */
};

/* From `start` up to `start` + `end`. */
struct hfi_sql_range hfi_sql_range_of(const char *start, char end);

/* Visits each name once. `query` is like routines/record_keys.sql, and may repeat a name. A table
 * that is missing has none, and is not created. `pool` is as in a request. */
hf_status hfi_sql_list_names(struct hfi_store *store, const char *query, struct hfi_pool *pool,
                             const char *prefix, struct hfi_name_visitor *visitor);

#endif
