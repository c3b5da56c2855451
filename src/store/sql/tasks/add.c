/* Adding a task on holdfast's own connection. */
#include "store/sql/tasks/tasks.h"

hf_status hfi_sql_task_add(struct hfi_store *store, const struct hfi_task_add *add,
                           const struct hfi_call *call)
{
    struct hfi_sql_task_path path = hfi_sql_task_path(store, add->queue, add->id);
    const struct hfi_sql_value values[] = {
        HFI_SQL_QUEUE(store, add->queue),
        hfi_sql_string(HFI_SQL_BYTES, path.text),
        hfi_sql_string(HFI_SQL_BYTES, add->id),
        {.type = HFI_SQL_BYTES, .data = add->data, .size = add->size},
        hfi_sql_number(hfi_bucket(add->id)),
        hfi_sql_number((int64_t)add->size),
        hfi_sql_number(add->delay_ms * 1000),
        hfi_sql_string(HFI_SQL_TEXT, add->sender),
        hfi_sql_number(add->sequence),
        hfi_sql_number(add->remember_ms * 1000),
        hfi_sql_number(hfi_sql_task_clients_to_sweep(store)),
    };
    struct hfi_sql_request request = {HFI_SQL_TASK_ROUTINE(store, HFI_SQL_TASK_ADD),
                                      HFI_SQL_VALUES(values), .once = true};
    return hfi_sql_run_for_outcome(store, request, call);
}
