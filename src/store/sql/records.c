/* Versioned records. Their logic is in routines/write.sql. */
#include "store/sql/names.h"
#include "store/sql/operations.h"
#include "store/sql/rest.h"
#include "store/sql/watched.h"

static const char read_source[] =
#include "read.sql.inc"
    ;
static const char keys_source[] =
#include "record_keys.sql.inc"
    ;

static hf_status write_record(struct hfi_store *store, const char *action,
                              const struct hfi_record_write *write, int64_t *version,
                              const struct hfi_call *call)
{
    enum { FORMAT, OUTCOME, VERSION, COLUMNS };
    const struct hfi_sql_value values[] = {
        HFI_SQL_NAME(store, write->key),
        hfi_sql_string(HFI_SQL_TEXT, action),
        {.type = HFI_SQL_BYTES, .data = write->value ? write->value : "", .size = write->size},
        hfi_sql_number(write->expected),
        hfi_sql_number(write->fence),
    };
    bool only_fence = strcmp(action, "fence") == 0;
    struct hfi_sql_request request = {.routine = &hfi_sql_routines[HFI_SQL_WRITE],
                                      HFI_SQL_VALUES(values),
                                      .columns = COLUMNS,
                                      .once = !only_fence,
                                      .confirm_reads = only_fence};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    if (status != HF_OK)
        return status;
    *version = hfi_sql_cell_number(&hfi_sql_row(&result, 0)[VERSION], 0);
    status = hfi_sql_outcome(hfi_sql_row(&result, 0));
    hfi_sql_result_free(&result);
    return status == HF_OK && write->value && *version <= 0 ? hfi_sql_malformed() : status;
}

hf_status hfi_sql_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                               int64_t *version, const struct hfi_call *call)
{
    return write_record(store, write->value ? "put" : "delete", write, version, call);
}

static hf_status read_record(struct hfi_store *store, struct hfi_pool *pool, const char *key,
                             int64_t fence, hf_record *record, const struct hfi_call *call)
{
    enum { FORMAT, VERSION, FENCE, VALUE, COLUMNS };
    const struct hfi_sql_value values[] = {hfi_sql_string(HFI_SQL_BYTES, store->space),
                                           hfi_sql_string(HFI_SQL_BYTES, key)};
    /* Every lost hold looks for a note, which must not put tables beside a peer's. */
    struct hfi_sql_request request = {.query = read_source,
                                      HFI_SQL_VALUES(values),
                                      .pool = pool,
                                      .columns = COLUMNS,
                                      .creates_nothing = store->compat != NULL};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    if (status != HF_OK)
        return status;
    struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
    int64_t version = hfi_sql_cell_number(&row[VERSION], 0);
    if (fence > 0 && fence < hfi_sql_cell_number(&row[FENCE], 0)) {
        status = HF_FENCED;
    } else if (version <= 0 || !row[VALUE].data) {
        status = HF_NOT_FOUND;
    } else {
        *record = (hf_record){row[VALUE].data, row[VALUE].size, version};
        row[VALUE].data = NULL;
    }
    hfi_sql_result_free(&result);
    return status;
}

/* The fence is raised in a transaction of its own, because a server that is sending a large value
 * waits for the client, and must hold no lock meanwhile. The read then checks the fence again. */
hf_status hfi_sql_record_get(struct hfi_store *store, const char *key, int64_t fence,
                             hf_record *record, const struct hfi_call *call)
{
    struct hfi_record_write raise = {.key = key, .expected = HF_VERSION_ANY, .fence = fence};
    int64_t version;
    hf_status status = fence > 0 ? write_record(store, "fence", &raise, &version, call) : HF_OK;
    return status == HF_OK ? read_record(store, NULL, key, fence, record, call) : status;
}

/* It looks at the load often, since the writer that it waits for may lack a connection. */
hf_status hfi_sql_record_poll(struct hfi_store *store, const char *key, hf_record *record,
                              int64_t *rest_ms, const struct hfi_call *call)
{
    enum { LOAD_PERIOD_MS = 2000 };
    struct hfi_sql *sql = (struct hfi_sql *)store;
    hf_status status = hfi_sql_ask_for_load(&sql->watch_pool, LOAD_PERIOD_MS, call);
    if (status == HF_OK)
        status = read_record(store, &sql->watch_pool, key, 0, record, call);
    *rest_ms = hfi_sql_rest_from_polling(sql);
    return status;
}

hf_status hfi_sql_record_keys(struct hfi_store *store, const char *prefix,
                              struct hfi_name_visitor *visitor)
{
    return hfi_sql_list_names(store, keys_source, NULL, prefix, visitor);
}
