/* Counting and listing tasks, and mending dead ones. */
#include "store/sql/names.h"
#include "store/sql/tasks/tasks.h"

static const char queues_source[] =
#include "task_queues.sql.inc"
    ;
static const char count_source[] =
#include "task_count.sql.inc"
    ;
static const char page_source[] =
#include "task_page.sql.inc"
    ;

enum page_column {
    WALL_NOW = HFI_SQL_FORMAT_COLUMN + 1,
    LEASE_NOW,
    NUMBER,
    DUE,
    ID,
    SIZE,
    ATTEMPTS,
    ADDED,
    REASON,
    HOST,
    PID,
    LABEL,
    TOKEN,
    PAGE_COLUMNS
};

/* Never negative, so that differences cannot overflow. */
static int64_t number_at(const struct hfi_sql_cell *row, size_t column)
{
    return hfi_max(hfi_sql_cell_number(&row[column], 0), 0);
}

static const char *text_at(const struct hfi_sql_cell *row, size_t column)
{
    return row[column].data ? row[column].data : "";
}

hf_status hfi_sql_task_queues(struct hfi_store *store, const char *prefix,
                              struct hfi_name_visitor *visitor)
{
    return hfi_sql_list_names(store, queues_source, hfi_sql_task_pool(store), prefix, visitor);
}

hf_status hfi_sql_task_count(struct hfi_store *store, const char *queue,
                             int64_t counts[HF_TASK_STATES], const struct hfi_call *call)
{
    enum { READY = 1, DELAYED, RUNNING, DEAD, OVERDUE, LOST, SPENT, COLUMNS };
    const struct hfi_sql_value values[] = {HFI_SQL_QUEUE(store, queue)};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_read_tasks(store, count_source, values, COLUMNS, &result, call);
    if (status != HF_OK)
        return status;
    const struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
    counts[HF_TASK_READY] = number_at(row, READY) + number_at(row, OVERDUE) + number_at(row, LOST);
    counts[HF_TASK_DELAYED] = number_at(row, DELAYED) - number_at(row, OVERDUE);
    counts[HF_TASK_RUNNING] =
        number_at(row, RUNNING) - number_at(row, LOST) - number_at(row, SPENT);
    counts[HF_TASK_DEAD] = number_at(row, DEAD) + number_at(row, SPENT);
    hfi_sql_result_free(&result);
    return HF_OK;
}

/* Stores each task whose lease, or with `delays` whose delay, has run out in its next state. */
static hf_status settle(struct hfi_store *store, const char *queue, bool delays)
{
    enum { SETTLED = HFI_SQL_OUTCOME_COLUMN + 1, COLUMNS };
    const struct hfi_sql_value values[] = {HFI_SQL_QUEUE(store, queue), hfi_sql_number(delays)};
    struct hfi_sql_request request = {HFI_SQL_TASK_ROUTINE(store, HFI_SQL_TASK_SETTLE),
                                      HFI_SQL_VALUES(values), .columns = COLUMNS};
    for (;;) {
        struct hfi_call call = hfi_store_call(store);
        struct hfi_sql_result result;
        hf_status status = hfi_sql_run(store, &request, &result, &call);
        bool more =
            status == HF_OK && number_at(hfi_sql_row(&result, 0), SETTLED) >= HFI_SQL_TASK_PAGE;
        hfi_sql_result_free(&result);
        if (!more)
            return status;
    }
}

/* False to end the listing. A task whose time has run out is no longer in its stored state. */
static bool visit_row(const struct hfi_sql_cell *row, hf_task_state state, hf_task_fn visit,
                      void *arg)
{
    hf_task_info task = {
        .id = text_at(row, ID),
        .state = state,
        .size = (size_t)number_at(row, SIZE),
        .attempts = number_at(row, ATTEMPTS),
        .age_ms = hfi_max(number_at(row, WALL_NOW) - number_at(row, ADDED), 0) / 1000,
        .reason = text_at(row, REASON),
        .host = "",
        .user = "",
        .label = "",
    };
    if (state == HF_TASK_DELAYED || state == HF_TASK_RUNNING) {
        int64_t now = number_at(row, state == HF_TASK_RUNNING ? LEASE_NOW : WALL_NOW);
        if (number_at(row, DUE) <= now)
            return true;
        task.due_ms = (number_at(row, DUE) - now - 1) / 1000 + 1;
    }
    if (state == HF_TASK_RUNNING) {
        task.host = text_at(row, HOST);
        task.user = hfi_stored_user(row[HOST].data, row[HOST].size);
        task.pid = number_at(row, PID);
        task.label = text_at(row, LABEL);
        task.token = number_at(row, TOKEN);
    }
    return visit(&task, arg) == 0;
}

hf_status hfi_sql_task_list(struct hfi_store *store, const char *queue, hf_task_state state,
                            hf_task_fn visit, void *arg)
{
    hf_status status = settle(store, queue, state == HF_TASK_READY);
    int64_t due = 0;
    int64_t number = 0;
    for (bool more = status == HF_OK; more;) {
        const struct hfi_sql_value values[] = {HFI_SQL_QUEUE(store, queue), hfi_sql_number(state),
                                               hfi_sql_number(due), hfi_sql_number(number)};
        struct hfi_call call = hfi_store_call(store);
        struct hfi_sql_result page;
        status = hfi_sql_read_tasks(store, page_source, values, PAGE_COLUMNS, &page, &call);
        more = status == HF_OK && hfi_sql_row(&page, 0)[NUMBER].data;
        for (size_t i = 0; more && i < page.rows; i++) {
            const struct hfi_sql_cell *row = hfi_sql_row(&page, i);
            due = number_at(row, DUE);
            number = number_at(row, NUMBER);
            more = visit_row(row, state, visit, arg);
        }
        more = more && page.rows == HFI_SQL_TASK_PAGE;
        hfi_sql_result_free(&page);
    }
    return status;
}

hf_status hfi_sql_task_mend(struct hfi_store *store, const char *queue, const char *id,
                            enum hfi_dead_action action, int64_t *count)
{
    enum { MENDED = HFI_SQL_OUTCOME_COLUMN + 1, LAST, COLUMNS };
    struct hfi_sql_task_path path = {""};
    if (id)
        path = hfi_sql_task_path(store, queue, id);
    hf_status status = settle(store, queue, false);
    int64_t after = 0;
    for (int64_t mended = HFI_SQL_TASK_PAGE; status == HF_OK && mended == HFI_SQL_TASK_PAGE;) {
        const struct hfi_sql_value values[] = {
            HFI_SQL_QUEUE(store, queue), hfi_sql_string(HFI_SQL_BYTES, path.text),
            hfi_sql_number(action == HFI_DEAD_DISCARD), hfi_sql_number(after)};
        struct hfi_sql_request request = {HFI_SQL_TASK_ROUTINE(store, HFI_SQL_TASK_MEND),
                                          HFI_SQL_VALUES(values), .columns = COLUMNS, .once = true};
        struct hfi_call call = hfi_store_call(store);
        struct hfi_sql_result result;
        status = hfi_sql_run(store, &request, &result, &call);
        if (status == HF_OK) {
            mended = number_at(hfi_sql_row(&result, 0), MENDED);
            after = number_at(hfi_sql_row(&result, 0), LAST);
            *count += mended;
        }
        hfi_sql_result_free(&result);
    }
    return status;
}
