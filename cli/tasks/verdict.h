/* What becomes of a task, given how its job ended. */
#ifndef HOLDFAST_CLI_TASKS_VERDICT_H
#define HOLDFAST_CLI_TASKS_VERDICT_H

#include "job/job.h"
#include "tasks/worker.h"

/* Ends the delivery, and says what there is to say. `outcome` is NULL if no job was started.
 * `halted` is true if the worker itself had the job stopped. */
void record_verdict(struct worker *worker, const hf_task *task, const struct outcome *outcome,
                    bool halted);

#endif
