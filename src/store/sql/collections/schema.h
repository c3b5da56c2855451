/* The tables and routines of collections. */
#ifndef HOLDFAST_SQL_COLLECTIONS_SCHEMA_H
#define HOLDFAST_SQL_COLLECTIONS_SCHEMA_H

#include "store/collection.h"
#include "store/sql/part.h"

enum hfi_sql_kind { HFI_SQL_A_LIST, HFI_SQL_A_SET, HFI_SQL_A_MAP, HFI_SQL_A_COUNTER };

extern const struct hfi_sql_part hfi_sql_collections_part;

/* The routine that changes a collection of this kind. */
const struct hfi_sql_routine *hfi_sql_routine_for(enum hfi_sql_kind kind);

/* The word that is stored for a kind. */
const char *hfi_sql_kind_word(enum hfi_sql_kind kind);

/* HF_INVALID if `found`, a stored kind or a NULL, is another than `wanted`. */
hf_status hfi_sql_check_kind(const char *name, const struct hfi_sql_cell *found,
                             enum hfi_sql_kind wanted);

/* A number, never negative, by which to look for the bytes. Others may have the same. It is part of
 * the stored format. */
int64_t hfi_sql_digest(struct hfi_bytes bytes);

static inline struct hfi_sql_value hfi_sql_bytes_value(struct hfi_bytes bytes)
{
    return (struct hfi_sql_value){.type = HFI_SQL_BYTES, .data = bytes.data, .size = bytes.size};
}

/* Moves the cell's data, if it has any, out of its result. */
static inline hf_element hfi_sql_take_element(struct hfi_sql_cell *cell)
{
    hf_element element = {cell->data, cell->size};
    cell->data = NULL;
    return element;
}

#endif
