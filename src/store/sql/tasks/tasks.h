/* Task queues on SQL. store/task.h has the rules, and task_tables.sql the layout. */
#ifndef HOLDFAST_SQL_TASKS_H
#define HOLDFAST_SQL_TASKS_H

#include "store/sql/tasks/routines.h"

/* add.c */

hf_status hfi_sql_task_add(struct hfi_store *store, const struct hfi_task_add *add,
                           const struct hfi_call *call);

/* add_in.c */

hf_status hfi_sql_task_add_in(struct hfi_store *store, hf_connection theirs,
                              const struct hfi_task_add *add, const struct hfi_call *call);

/* deliveries.c */

hf_status hfi_sql_task_take(struct hfi_store *store, struct hfi_claim *claim,
                            const struct hfi_ask *ask, struct hfi_answer *answer,
                            const struct hfi_call *call);
hf_status hfi_sql_task_release(struct hfi_store *store, const struct hfi_claim *claim,
                               const struct hfi_call *call);

/* admin.c */

hf_status hfi_sql_task_queues(struct hfi_store *store, const char *prefix,
                              struct hfi_name_visitor *visitor);
hf_status hfi_sql_task_count(struct hfi_store *store, const char *queue,
                             int64_t counts[HF_TASK_STATES], const struct hfi_call *call);
hf_status hfi_sql_task_list(struct hfi_store *store, const char *queue, hf_task_state state,
                            hf_task_fn visit, void *arg);
hf_status hfi_sql_task_mend(struct hfi_store *store, const char *queue, const char *id,
                            enum hfi_dead_action action, int64_t *count);

#endif
