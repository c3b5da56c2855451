/* Reading queues, a page of names at a time and without a lock. */
#include "store/sql/listing.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/sql/names.h"
#include "store/sql/operations.h"

enum { PAGE_NAMES = 500 };

static const char list_source[] =
#include "list.sql.inc"
    ;

enum column {
    FORMAT,
    NAME,
    NOW,
    TOKEN,
    ID,
    SHARED,
    SEATS,
    GRANTED,
    EXPIRES,
    REVOKED,
    HOST,
    PID,
    LABEL,
    COLUMNS
};

/* Never negative, so that differences cannot overflow. */
static int64_t number(const struct hfi_sql_cell *row, enum column column)
{
    return hfi_max(hfi_sql_cell_number(&row[column], 0), 0);
}

static hf_claim_info describe(const struct hfi_sql_cell *row, int64_t now)
{
    bool held = row[GRANTED].data != NULL;
    return (hf_claim_info){.id = row[ID].data,
                           .mode = number(row, SHARED) ? HF_SHARED : HF_EXCLUSIVE,
                           .limit = (uint32_t)number(row, SEATS),
                           .held = held,
                           .revoked = number(row, REVOKED) != 0,
                           .token = number(row, TOKEN),
                           .held_ms = held ? hfi_max(now - number(row, GRANTED), 0) / 1000 : -1,
                           .lease_left_ms = (number(row, EXPIRES) - now) / 1000,
                           .host = row[HOST].data,
                           .user = hfi_stored_user(row[HOST].data, row[HOST].size),
                           .pid = number(row, PID),
                           .label = row[LABEL].data};
}

static hf_status visit_page(const struct hfi_sql_result *page, struct hfi_sql_range *range,
                            struct hfi_visitor *visitor)
{
    hf_claim_info *claims = calloc(page->rows, sizeof *claims);
    if (!claims)
        return hfi_no_memory();
    int64_t now = number(hfi_sql_row(page, 0), NOW);
    size_t names = 0;
    bool wanted = true;
    for (size_t at = 0; at < page->rows && wanted; names++) {
        const char *name = hfi_sql_row(page, at)[NAME].data;
        if (!name || strlen(name) > HF_NAME_MAX || strcmp(name, range->from) < 0)
            break;
        size_t count = 0;
        for (; at < page->rows; at++) {
            const struct hfi_sql_cell *row = hfi_sql_row(page, at);
            if (!row[NAME].data || strcmp(row[NAME].data, name) != 0)
                break;
            if (number(row, EXPIRES) > now)
                claims[count++] = describe(row, now);
        }
        wanted = count == 0 || visitor->visit(visitor, name, claims, count);
        snprintf(range->from, sizeof range->from, "%s\x01", name);
    }
    range->more = wanted && names == PAGE_NAMES;
    free(claims);
    return HF_OK;
}

static hf_status run_and_visit(struct hfi_store *store, const struct hfi_sql_request *request,
                               struct hfi_sql_range *range, struct hfi_visitor *visitor,
                               const struct hfi_call *call)
{
    struct hfi_sql_result page;
    hf_status status = hfi_sql_run(store, request, &page, call);
    if (status == HF_OK)
        status = visit_page(&page, range, visitor);
    hfi_sql_result_free(&page);
    return status;
}

static hf_status read_page(struct hfi_store *store, struct hfi_sql_range *range,
                           struct hfi_visitor *visitor, const struct hfi_call *call)
{
    const struct hfi_sql_value values[] = {
        hfi_sql_string(HFI_SQL_BYTES, store->space), hfi_sql_string(HFI_SQL_BYTES, range->from),
        hfi_sql_string(HFI_SQL_BYTES, range->to), hfi_sql_number(PAGE_NAMES)};
    struct hfi_sql_request request = {
        .query = list_source, HFI_SQL_VALUES(values), .columns = COLUMNS};
    return run_and_visit(store, &request, range, visitor, call);
}

hf_status hfi_sql_visit_claims(struct hfi_store *store, const char *query, struct hfi_pool *pool,
                               struct hfi_visitor *visitor, const struct hfi_call *call)
{
    struct hfi_sql_request request = {.query = query, .pool = pool, .columns = COLUMNS};
    struct hfi_sql_range everything = hfi_sql_range_of("", '\xff');
    return run_and_visit(store, &request, &everything, visitor, call);
}

hf_status hfi_sql_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                          const struct hfi_call *call)
{
    struct hfi_sql_range range = hfi_sql_range_of(name, '\x01');
    return read_page(store, &range, visitor, call);
}

hf_status hfi_sql_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor)
{
    struct hfi_sql_range range = hfi_sql_range_of(prefix, '\xff');
    hf_status status = HF_OK;
    while (status == HF_OK && range.more) {
        struct hfi_call call = hfi_store_call(store);
        status = read_page(store, &range, visitor, &call);
    }
    return status;
}
