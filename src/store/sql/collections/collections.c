#include "store/sql/collections/collections.h"

#include "store/sql/collections/await.h"
#include "store/sql/collections/read.h"
#include "store/sql/collections/visit.h"
#include "store/sql/collections/write.h"

static hf_status change(struct hfi_sql *sql, const struct hfi_collection_request *request,
                        struct hfi_collection_result *result, const struct hfi_call *call)
{
    enum hfi_collection_action action = request->action;
    hf_status status = hfi_sql_change_collection(sql, request, result, call);
    if (status != HF_OK)
        return status;
    if (action == HFI_LIST_PUSH_FRONT || action == HFI_LIST_PUSH_BACK || action == HFI_LIST_INSERT)
        hfi_sql_note_push(sql, request->name);
    else if (action == HFI_LIST_POP_FRONT || action == HFI_LIST_POP_BACK)
        hfi_sql_note_pop(sql);
    return HF_OK;
}

static hf_status run(struct hfi_store *store, const struct hfi_collection_request *request,
                     struct hfi_collection_result *result, const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    const char *name = request->name;
    switch (request->action) {
    case HFI_LIST_GET:
        return hfi_sql_read_element(sql, name, request->number, &result->element, call);
    case HFI_SET_CONTAINS:
        return hfi_sql_read_entry(sql, name, HFI_SQL_A_SET, request->value, NULL, call);
    case HFI_MAP_GET:
        return hfi_sql_read_entry(sql, name, HFI_SQL_A_MAP, request->key, &result->element, call);
    case HFI_LIST_LENGTH:
        return hfi_sql_read_number(sql, name, HFI_SQL_A_LIST, &result->number, call);
    case HFI_SET_SIZE:
        return hfi_sql_read_number(sql, name, HFI_SQL_A_SET, &result->number, call);
    case HFI_MAP_SIZE:
        return hfi_sql_read_number(sql, name, HFI_SQL_A_MAP, &result->number, call);
    case HFI_COUNTER_GET:
        return hfi_sql_read_number(sql, name, HFI_SQL_A_COUNTER, &result->number, call);
    default:
        return change(sql, request, result, call);
    }
}

const struct hfi_collection_ops hfi_sql_collections = {
    .run = run,
    .await = hfi_sql_await_element,
    .visit = hfi_sql_visit_collection,
};
