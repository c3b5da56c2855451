/* The processes of `holdfast task work`.
 *
 *   holdfast       has the one client, and a thread for each of --jobs
 *     hf-spawn     forks for it, since a process with threads cannot
 *       hf-task    one for each delivery: to its guard, what holdfast is in `holdfast run`
 *         hf-guard, hf-relay and the job, as in job/wire.h
 *
 * Each hf-task has a session of its own. So a signal to the worker's process group, as from the
 * terminal, reaches no job, and one that a job sends to its own group reaches no other. */
#ifndef HOLDFAST_CLI_TASKS_SPAWNER_H
#define HOLDFAST_CLI_TASKS_SPAWNER_H

#include "job/wire.h"

struct spawner {
    int socket;
    pid_t pid;
};

/* Call it while the process has one thread and no client. Returns 0, or reports the failure and
 * returns the exit status. */
int spawner_start(struct spawner *spawner, const struct launch *launch);

/* From any thread: a socket to a new hf-task (see keeper.h), or -1 with errno. */
int spawner_ask(const struct spawner *spawner);

/* Call it once all those sockets are closed. */
void spawner_stop(const struct spawner *spawner);

#endif
