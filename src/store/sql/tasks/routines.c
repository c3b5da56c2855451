#include "store/sql/tasks/routines.h"

#include <stdio.h>
#include <stdlib.h>

/* A request adds one row at most, so sweeping outruns any number of clients that come and go. */
enum { SWEEP_EVERY = 64, SWEEP_ROWS = 128 };

static const char tables_source[] =
#include "task_tables.sql.inc"
    ;
static const char add_source[] =
#include "task_add.sql.inc"
    ;
static const char take_source[] =
#include "task_take.sql.inc"
    ;
static const char release_source[] =
#include "task_release.sql.inc"
    ;
static const char renew_source[] =
#include "task_renew.sql.inc"
    ;
static const char settle_source[] =
#include "task_settle.sql.inc"
    ;
static const char mend_source[] =
#include "task_mend.sql.inc"
    ;
static const char start_source[] =
#include "task_start.sql.inc"
    ;
static const char insert_source[] =
#include "task_insert.sql.inc"
    ;
static const char overdue_source[] =
#include "task_overdue.sql.inc"
    ;
static const char advance_source[] =
#include "task_advance.sql.inc"
    ;
static const char idle_source[] =
#include "task_idle.sql.inc"
    ;
static const char wake_source[] =
#include "task_wake.sql.inc"
    ;
static const char pass_on_source[] =
#include "task_pass_on.sql.inc"
    ;
static const char sweep_source[] =
#include "task_sweep.sql.inc"
    ;

static const struct hfi_sql_macro pieces[] = {
    {"start", start_source},
    {"insert_task", insert_source},
    {"move_overdue", overdue_source},
    {"advance_tasks", advance_source},
    {"stay_idle", idle_source},
    {"wake_one", wake_source},
    {"pass_on", pass_on_source},
    {"sweep_clients", sweep_source},
    {"this_queue", "space = :space AND queue = :name"},
    {"this_sender", "{this_queue} AND idle = 0 AND id = :id"},
    {"this_sleeper", "{this_queue} AND idle = 1 AND id = :id"},
    /* "+ 0" keeps a condition from suggesting another index. */
    {"this_delivery", "claim = :id AND :number IN (0, number + 0) AND due + 0 > :now"},
    {"first_ready", "SELECT number FROM {tasks_in_order}\n"
                    "    WHERE {this_queue} AND state = 0 AND due = 0 ORDER BY number LIMIT 1"},
    {"short_value", "CASE WHEN size BETWEEN 1 AND 2048 THEN value END"},
    {"earlier_timer", "CASE WHEN :first_delay IS NULL OR :first_lease < :first_delay\n"
                      "    THEN :first_lease ELSE :first_delay END"},
    /* What a dialect may replace. */
    {"lowest_ready", "0"},
    {"counter_into_token",
     ";\n    SELECT counter INTO :token FROM holdfast_buckets WHERE bucket = :bucket"},
    {"from_lowest", " AND number >= :lowest"},
    {NULL, NULL},
};

static const struct hfi_sql_routine routines[] = {
    {HFI_SQL_TASK_ADD, "holdfast_v1_task_add", add_source, pieces},
    {HFI_SQL_TASK_TAKE, "holdfast_v1_task_take", take_source, pieces},
    {HFI_SQL_TASK_RELEASE, "holdfast_v1_task_release", release_source, pieces},
    {HFI_SQL_TASK_RENEW, "holdfast_v1_task_renew", renew_source, pieces},
    {HFI_SQL_TASK_SETTLE, "holdfast_v1_task_settle", settle_source, pieces},
    {HFI_SQL_TASK_MEND, "holdfast_v1_task_mend", mend_source, pieces},
};

const struct hfi_sql_part hfi_sql_task_part = {tables_source, routines,
                                               sizeof routines / sizeof *routines};

const struct hfi_sql_routine *hfi_sql_task_routine(enum hfi_sql_routine_id id)
{
    return &routines[id - HFI_SQL_TASK_ADD];
}

struct hfi_pool *hfi_sql_task_pool(struct hfi_store *store)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    return sql->dialect->locks_rows ? &sql->task_pool : &sql->pool;
}

struct hfi_sql_task_path hfi_sql_task_path(const struct hfi_store *store, const char *queue,
                                           const char *id)
{
    struct hfi_sql_task_path path;
    snprintf(path.text, sizeof path.text, "%s\t%s\t%s", store->space, queue, id);
    return path;
}

/* A client's first request sweeps, since it may be its only one. */
int64_t hfi_sql_task_clients_to_sweep(struct hfi_store *store)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    return atomic_fetch_add(&sql->tasks.requests, 1) % SWEEP_EVERY == 0 ? SWEEP_ROWS : 0;
}

hf_status hfi_sql_read_tasks(struct hfi_store *store, const char *query,
                             const struct hfi_sql_value *values, size_t columns,
                             struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_text text = {0};
    hfi_sql_fill_in(&text, (struct hfi_sql *)store, query, values);
    struct hfi_sql_request request = {.query = text.data,
                                      .part = &hfi_sql_task_part,
                                      .pool = hfi_sql_task_pool(store),
                                      .columns = columns};
    *result = (struct hfi_sql_result){0};
    hf_status status = text.failed ? hfi_no_memory() : hfi_sql_run(store, &request, result, call);
    free(text.data);
    return status;
}
