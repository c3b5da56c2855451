/* One delivery, in the worker's thread that took it. */
#ifndef HOLDFAST_CLI_TASKS_DELIVERY_H
#define HOLDFAST_CLI_TASKS_DELIVERY_H

#include "tasks/worker.h"

/* Runs the task's job, and ends the delivery once nothing of that job is left. */
void deliver(struct worker *worker, const hf_task *task);

#endif
