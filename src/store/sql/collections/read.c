#include "store/sql/collections/read.h"

#include <stdlib.h>

#include "store/sql/request.h"

static const char head_source[] =
#include "collection_head.sql.inc"
    ;
static const char element_source[] =
#include "collection_get_element.sql.inc"
    ;
static const char entry_source[] =
#include "collection_get_entry.sql.inc"
    ;

hf_status hfi_sql_select(struct hfi_sql *sql, struct hfi_sql_text *query, size_t columns,
                         struct hfi_sql_result *result, const struct hfi_call *call)
{
    *result = (struct hfi_sql_result){0};
    struct hfi_sql_request request = {.query = query->data,
                                      .part = &hfi_sql_collections_part,
                                      .pool = &sql->collection_pool,
                                      .columns = columns};
    hf_status status = hfi_sql_text_status(query);
    if (status == HF_OK)
        status = hfi_sql_run(&sql->store, &request, result, call);
    free(query->data);
    return status;
}

/* Runs a query whose $1 and $2 are the collection's namespace and name, and whose second column is
 * its kind. `more` has $3 and $4, or is NULL. */
static hf_status read_named(struct hfi_sql *sql, const char *source, const char *name,
                            enum hfi_sql_kind kind, const struct hfi_sql_value more[2],
                            size_t columns, struct hfi_sql_result *result,
                            const struct hfi_call *call)
{
    struct hfi_sql_value values[4] = {hfi_sql_string(HFI_SQL_BYTES, sql->store.space),
                                      hfi_sql_string(HFI_SQL_BYTES, name)};
    if (more)
        memcpy(&values[2], more, 2 * sizeof *more);
    struct hfi_sql_text query = {0};
    hfi_sql_fill_in(&query, sql, source, values);
    hf_status status = hfi_sql_select(sql, &query, columns, result, call);
    if (status == HF_OK)
        status = hfi_sql_check_kind(name, &hfi_sql_row(result, 0)[HFI_SQL_HEAD_KIND], kind);
    if (status != HF_OK)
        hfi_sql_result_free(result);
    return status;
}

hf_status hfi_sql_read_head(struct hfi_sql *sql, const char *name, enum hfi_sql_kind kind,
                            struct hfi_sql_result *head, const struct hfi_call *call)
{
    return read_named(sql, head_source, name, kind, NULL, HFI_SQL_HEAD_COLUMNS, head, call);
}

hf_status hfi_sql_read_number(struct hfi_sql *sql, const char *name, enum hfi_sql_kind kind,
                              int64_t *number, const struct hfi_call *call)
{
    struct hfi_sql_result head;
    hf_status status = hfi_sql_read_head(sql, name, kind, &head, call);
    if (status == HF_OK)
        *number = hfi_sql_cell_number(&hfi_sql_row(&head, 0)[HFI_SQL_HEAD_NUMBER], 0);
    hfi_sql_result_free(&head);
    return status;
}

static hf_status read_value(struct hfi_sql *sql, const char *source, const char *name,
                            enum hfi_sql_kind kind, const struct hfi_sql_value more[2],
                            hf_element *value, const struct hfi_call *call)
{
    enum { FORMAT, KIND, VALUE, NOT_KILLED, COLUMNS };
    struct hfi_sql_result result;
    hf_status status = read_named(sql, source, name, kind, more, COLUMNS, &result, call);
    if (status != HF_OK)
        return status;
    struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
    status = hfi_sql_check_not_killed(&row[NOT_KILLED]);
    if (status == HF_OK && !row[VALUE].data)
        status = HF_NOT_FOUND;
    if (status == HF_OK && value)
        *value = hfi_sql_take_element(&row[VALUE]);
    hfi_sql_result_free(&result);
    return status;
}

hf_status hfi_sql_read_element(struct hfi_sql *sql, const char *name, int64_t index,
                               hf_element *element, const struct hfi_call *call)
{
    const struct hfi_sql_value from_end[] = {
        /* The database adds the limit to the offset, which must not overflow. */
        hfi_sql_number(hfi_min(index < 0 ? -(index + 1) : index, INT64_MAX - 1)),
        hfi_sql_string(HFI_SQL_TEXT, index < 0 ? "DESC" : "ASC")};
    return read_value(sql, element_source, name, HFI_SQL_A_LIST, from_end, element, call);
}

hf_status hfi_sql_read_entry(struct hfi_sql *sql, const char *name, enum hfi_sql_kind kind,
                             struct hfi_bytes key, hf_element *value, const struct hfi_call *call)
{
    const struct hfi_sql_value by_key[] = {hfi_sql_number(hfi_sql_digest(key)),
                                           hfi_sql_bytes_value(key)};
    return read_value(sql, entry_source, name, kind, by_key, value, call);
}
