/* Each page starts in the index where the last one ended, so they all cost the same. */
#include "store/sql/collections/visit.h"

#include "store/sql/collections/read.h"
#include "store/sql/connection.h"

/* Strings in a page. If every one is as large as it may be, that is 64 MiB. */
enum { PAGE_STRINGS = 128 };

static const char elements_source[] =
#include "collection_elements.sql.inc"
    ;
static const char entries_source[] =
#include "collection_entries.sql.inc"
    ;

/* In a list, MAJOR is the place, and MINOR how many elements to skip after it. Otherwise they are
 * the digest and the slot. */
enum { FORMAT, MAJOR, MINOR, FIRST_STRING, SECOND_STRING, COLUMNS };

struct cursor {
    int64_t major, minor;
    int64_t left; /* the most rows that are still wanted */
};

static void visit_page(const struct hfi_collection_visit *visit, const struct hfi_sql_result *page,
                       struct cursor *cursor)
{
    for (size_t i = 0; i < page->rows && cursor->left > 0; i++) {
        const struct hfi_sql_cell *row = hfi_sql_row(page, i);
        const struct hfi_sql_cell *first = &row[FIRST_STRING];
        const struct hfi_sql_cell *second = &row[SECOND_STRING];
        bool stop = !first->data || (visit->type == HFI_VISIT_MAP
                                         ? visit->entry(first->data, first->size, second->data,
                                                        second->size, visit->arg)
                                         : visit->element(first->data, first->size, visit->arg));
        *cursor = (struct cursor){hfi_sql_cell_number(&row[MAJOR], 0),
                                  hfi_sql_cell_number(&row[MINOR], 0), stop ? 0 : cursor->left - 1};
    }
}

static hf_status visit_pages(struct hfi_sql *sql, const struct hfi_collection_visit *visit,
                             const struct hfi_sql_cell *id, struct cursor cursor)
{
    while (cursor.left > 0) {
        int64_t rows = hfi_min(cursor.left, PAGE_STRINGS / (visit->type == HFI_VISIT_MAP ? 2 : 1));
        const struct hfi_sql_value values[] = {
            hfi_sql_bytes_value((struct hfi_bytes){id->data, id->size}),
            hfi_sql_number(cursor.major), hfi_sql_number(cursor.minor), hfi_sql_number(rows)};
        struct hfi_sql_text query = {0};
        hfi_sql_fill_in(&query, sql,
                        visit->type == HFI_VISIT_LIST ? elements_source : entries_source, values);
        struct hfi_call call = hfi_store_call(&sql->store);
        struct hfi_sql_result page;
        hf_status status = hfi_sql_select(sql, &query, COLUMNS, &page, &call);
        if (status != HF_OK)
            return status;
        visit_page(visit, &page, &cursor);
        if ((int64_t)page.rows < rows)
            cursor.left = 0;
        hfi_sql_result_free(&page);
    }
    return HF_OK;
}

hf_status hfi_sql_visit_collection(struct hfi_store *store,
                                   const struct hfi_collection_visit *visit)
{
    static const enum hfi_sql_kind kinds[] = {[HFI_VISIT_LIST] = HFI_SQL_A_LIST,
                                              [HFI_VISIT_SET] = HFI_SQL_A_SET,
                                              [HFI_VISIT_MAP] = HFI_SQL_A_MAP};
    struct hfi_sql *sql = (struct hfi_sql *)store;
    struct hfi_call call = hfi_store_call(store);
    struct hfi_sql_result head;
    hf_status status = hfi_sql_read_head(sql, visit->name, kinds[visit->type], &head, &call);
    if (status != HF_OK)
        return status;
    const struct hfi_sql_cell *row = hfi_sql_row(&head, 0);
    struct cursor cursor = {.major = -1, .left = INT64_MAX};
    if (visit->type == HFI_VISIT_LIST)
        cursor = (struct cursor){hfi_sql_cell_number(&row[HFI_SQL_HEAD_FRONT], 0) - 1, visit->first,
                                 visit->last < visit->first ? 0 : visit->last - visit->first + 1};
    if (row[HFI_SQL_HEAD_ID].data)
        status = visit_pages(sql, visit, &row[HFI_SQL_HEAD_ID], cursor);
    hfi_sql_result_free(&head);
    return status;
}
