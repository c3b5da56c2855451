#include "store/sql/names.h"

#include <stdio.h>
#include <stdlib.h>

enum { PAGE_ROWS = 256 };

enum { FORMAT, NAME, COLUMNS };

struct hfi_sql_range hfi_sql_range_of(const char *start, char end)
{
    struct hfi_sql_range range = {.more = true};
    snprintf(range.from, sizeof range.from, "%s", start);
    snprintf(range.to, sizeof range.to, "%s%c", start, end);
    return range;
}

static hf_status read_page(struct hfi_store *store, const char *query, struct hfi_pool *pool,
                           const struct hfi_sql_range *range, struct hfi_sql_result *page)
{
    const struct hfi_sql_value values[] = {
        hfi_sql_string(HFI_SQL_BYTES, store->space), hfi_sql_string(HFI_SQL_BYTES, range->from),
        hfi_sql_string(HFI_SQL_BYTES, range->to), hfi_sql_number(PAGE_ROWS)};
    struct hfi_sql_text text = {0};
    hfi_sql_fill_in(&text, (struct hfi_sql *)store, query, values);
    struct hfi_sql_request request = {
        .query = text.data, .pool = pool, .columns = COLUMNS, .creates_nothing = true};
    struct hfi_call call = hfi_store_call(store);
    hf_status status = text.failed ? hfi_no_memory() : hfi_sql_run(store, &request, page, &call);
    free(text.data);
    return status;
}

/* The next page starts after this one's last name, which skips the rest of that name's rows. */
static void visit_page(const struct hfi_sql_result *page, struct hfi_sql_range *range,
                       struct hfi_name_visitor *visitor)
{
    range->more = false;
    for (size_t i = 0; i < page->rows; i++) {
        const char *name = hfi_sql_row(page, i)[NAME].data;
        if (!name || strlen(name) > HF_NAME_MAX || strcmp(name, range->from) < 0)
            continue;
        snprintf(range->from, sizeof range->from, "%s\x01", name);
        bool wanted = visitor->visit(visitor, name);
        range->more = wanted && page->rows == PAGE_ROWS;
        if (!wanted)
            break;
    }
}

hf_status hfi_sql_list_names(struct hfi_store *store, const char *query, struct hfi_pool *pool,
                             const char *prefix, struct hfi_name_visitor *visitor)
{
    struct hfi_sql_range range = hfi_sql_range_of(prefix, '\xff');
    hf_status status = HF_OK;
    while (status == HF_OK && range.more) {
        struct hfi_sql_result page = {0};
        status = read_page(store, query, pool, &range, &page);
        visit_page(&page, &range, visitor);
        hfi_sql_result_free(&page);
    }
    return status == HF_NOT_FOUND ? HF_OK : status;
}
