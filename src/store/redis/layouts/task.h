/* Adding and delivering tasks, which is the same under every layout of locks. lua/task_queue.lua
 * describes what is stored. */
#ifndef HOLDFAST_REDIS_TASK_H
#define HOLDFAST_REDIS_TASK_H

#include "store/redis/layouts/layout.h"
#include "store/task.h"

/* A script's reply when it has done a page of overdue work, and must be sent again for its own. */
enum { HFI_REDIS_TASK_AGAIN = -1 };

/* Starts a call of a script whose first two keys are the queue's. */
void hfi_redis_task_script(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                           const struct hfi_redis_script *script, int key_count, const char *queue);

/* HF_OK if the call has time left to send a script again. */
hf_status hfi_redis_task_may_go_on(const struct hfi_call *call);

/* As in struct hfi_task_ops. */
hf_status hfi_redis_task_add(struct hfi_store *store, const struct hfi_task_add *add,
                             const struct hfi_call *call);
hf_status hfi_redis_task_take(struct hfi_store *store, struct hfi_claim *claim,
                              const struct hfi_ask *ask, struct hfi_answer *answer,
                              const struct hfi_call *call);
hf_status hfi_redis_task_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                               const struct hfi_call *call);

/* What steps.h sends for a claim that is a delivery. Its `ops` are unused. */
extern const struct hfi_redis_layout hfi_redis_deliveries;

#endif
