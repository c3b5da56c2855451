/* A check writes the name's row, which stays locked until the caller's transaction ends. So no
 * later token can be recorded between the check and the commit.
 *
 * It writes even a token that is already there. On PostgreSQL that aborts a successor whose
 * snapshot is from before this transaction's commit, and so lacks its writes. */
#include "store/sql/rows/fence.h"

#include "store/sql/request.h"
#include "store/sql/rows/work.h"

static const char table_source[] =
#include "fences.sql.inc"
    ;

const struct hfi_sql_part hfi_sql_fence_part = {.tables = table_source};

static hf_status raise_fence(struct hfi_sql_work *work, const char *name, int64_t token)
{
    struct hfi_sql_statement upsert = {.verb = HFI_SQL_INSERT};
    hfi_sql_add(&upsert.text, "INSERT INTO holdfast_fences (name, token) VALUES (");
    hfi_sql_add_value(&upsert, hfi_sql_string(HFI_SQL_BYTES, name));
    hfi_sql_add(&upsert.text, ", ");
    hfi_sql_add_value(&upsert, hfi_sql_number(token));
    hfi_sql_add(&upsert.text, ") %s", work->sql->dialect->rows->upsert);
    hf_status status = hfi_sql_work_run(work, upsert, NULL);
    if (status != HF_OK)
        return status;

    /* On MySQL only a read that locks sees past the caller's snapshot. */
    struct hfi_sql_statement select = {.verb = HFI_SQL_LOCK};
    hfi_sql_add(&select.text, "SELECT token FROM holdfast_fences WHERE name = ");
    hfi_sql_add_value(&select, hfi_sql_string(HFI_SQL_BYTES, name));
    struct hfi_sql_result found = {0};
    status = hfi_sql_work_run(work, select, &found);
    if (status == HF_OK) {
        int64_t latest = found.rows == 1 ? hfi_sql_cell_number(hfi_sql_row(&found, 0), 0) : 0;
        status = latest == token ? HF_OK : latest > token ? HF_FENCED : hfi_sql_malformed();
    }
    hfi_sql_result_free(&found);
    return status;
}

static hf_status create_table(struct hfi_sql_work *work)
{
    struct hfi_sql_text text = {0};
    hfi_sql_expand(&text, work->sql->dialect->macros, table_source);
    hf_status status = hfi_sql_text_status(&text);
    if (status == HF_OK) {
        text.data[strcspn(text.data, ";$")] = '\0'; /* where {end} starts */
        status = work->sql->dialect->rows->create_fences(work->connection, text.data);
    }
    free(text.data);
    if (status == HF_UNAVAILABLE && work->connection->fault == HFI_SQL_LOCK_TIMEOUT)
        return HF_BUSY;
    if (status == HF_DENIED)
        hfi_set_error("%s; have an administrator run the SQL that `holdfast schema` prints",
                      hf_last_error());
    return status == HF_OK ? HF_OK : hfi_fail_in(status, "cannot create holdfast_fences");
}

static hf_status attempt(struct hfi_sql_work work, bool creates, const char *name, int64_t token,
                         enum hfi_sql_fault *fault)
{
    hf_status status = hfi_sql_work_connect(&work);
    if (status == HF_OK)
        status = hfi_sql_work_limit(&work, true);
    if (status == HF_OK && creates)
        status = create_table(&work);
    if (status == HF_OK)
        status = raise_fence(&work, name, token);
    *fault = work.connection ? work.connection->fault : HFI_SQL_NO_FAULT;
    return hfi_sql_work_end(&work, status);
}

hf_status hfi_sql_check_fence(struct hfi_store *store, const struct hfi_row_terms *terms,
                              const char *name, int64_t token)
{
    struct hfi_sql_work work = {.sql = (struct hfi_sql *)store, .terms = terms};
    enum hfi_sql_fault fault;
    hf_status status = attempt(work, false, name, token, &fault);
    if (status != HF_INVALID || fault != HFI_SQL_NO_TABLE)
        return status;
    status = attempt(work, true, name, token, &fault);
    /* PostgreSQL refuses a CREATE that had to wait for another's, IF NOT EXISTS or not. */
    return status == HF_INVALID && fault == HFI_SQL_REFUSED
               ? attempt(work, true, name, token, &fault)
               : status;
}
