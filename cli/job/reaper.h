/* The holdfast process as a parent. Besides the guard, or a worker's hf-spawn in its place, its
 * children are those that the caller left it and, as a container's PID 1, every orphan there. */
#ifndef HOLDFAST_CLI_REAPER_H
#define HOLDFAST_CLI_REAPER_H

#include <sys/types.h>

/* Calls reap_children() now, and at each SIGCHLD until that is blocked. */
void reaper_start(pid_t guard);

/* Reaps the children that have ended, and continues the guard if it was stopped. */
void reap_children(void);

/* Waits for a child to end, and continues it if it is stopped. */
void await_child(pid_t child);

#endif
