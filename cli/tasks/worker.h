/* What the threads of `holdfast task work` share. */
#ifndef HOLDFAST_CLI_TASKS_WORKER_H
#define HOLDFAST_CLI_TASKS_WORKER_H

#include <holdfast/task.h>
#include <stdatomic.h>

#include "args.h"
#include "tasks/spawner.h"
#include "tasks/stopping.h"

struct worker {
    const struct args *args;
    const char *queue;
    hf_client *client;
    hf_task_options options;
    struct launch launch;
    struct spawner spawner;
    struct stopping stopping;
    int ended;                 /* an eventfd that counts the threads that have ended */
    atomic_bool command_works; /* a job has ended with other than 126 or 127 */
};

#endif
