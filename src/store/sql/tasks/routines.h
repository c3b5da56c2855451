/* The tables and routines of task queues, whose logic is in this folder's .sql files. */
#ifndef HOLDFAST_SQL_TASK_ROUTINES_H
#define HOLDFAST_SQL_TASK_ROUTINES_H

#include "store/sql/request.h"
#include "store/task.h"

extern const struct hfi_sql_part hfi_sql_task_part;

/* How many tasks one request settles, mends or lists. The .sql files have the number too. */
enum { HFI_SQL_TASK_PAGE = 256 };

const struct hfi_sql_routine *hfi_sql_task_routine(enum hfi_sql_routine_id id);

/* On a server tasks have connections of their own, so that requests which wait for their tables or
 * rows cost the client no lock. A file has one writer at a time, so there they share. */
struct hfi_pool *hfi_sql_task_pool(struct hfi_store *store);

/* Sets `routine`, `part` and `pool` in a request's initializer. */
#define HFI_SQL_TASK_ROUTINE(store, id)                                                            \
    .routine = hfi_sql_task_routine(id), .part = &hfi_sql_task_part,                               \
    .pool = hfi_sql_task_pool(store)

/* The values with which a routine about one queue starts: :space and :name. */
#define HFI_SQL_QUEUE(store, queue)                                                                \
    hfi_sql_string(HFI_SQL_BYTES, (store)->space), hfi_sql_string(HFI_SQL_BYTES, (queue))

/* A task's key: its namespace, queue and id, with a tab between them. No name has one. */
struct hfi_sql_task_path {
    char text[3 * (HF_NAME_MAX + 1)];
};

struct hfi_sql_task_path hfi_sql_task_path(const struct hfi_store *store, const char *queue,
                                           const char *id);

/* Counts a request that may leave a row in holdfast_task_clients, and says how many expired ones it
 * should delete. */
int64_t hfi_sql_task_clients_to_sweep(struct hfi_store *store);

/* Runs a query, as hfi_sql_run() does, with its values as hfi_sql_fill_in() writes them. */
hf_status hfi_sql_read_tasks(struct hfi_store *store, const char *query,
                             const struct hfi_sql_value *values, size_t columns,
                             struct hfi_sql_result *result, const struct hfi_call *call);

#endif
