/* Counting, listing and mending the tasks of a queue. */
#ifndef HOLDFAST_REDIS_TASK_ADMIN_H
#define HOLDFAST_REDIS_TASK_ADMIN_H

#include "store/task.h"

/* As in struct hfi_task_ops. */
hf_status hfi_redis_task_count(struct hfi_store *store, const char *queue,
                               int64_t counts[HF_TASK_STATES], const struct hfi_call *call);
hf_status hfi_redis_task_list(struct hfi_store *store, const char *queue, hf_task_state state,
                              hf_task_fn visit, void *arg);
hf_status hfi_redis_task_mend(struct hfi_store *store, const char *queue, const char *id,
                              enum hfi_dead_action action, int64_t *count);

#endif
