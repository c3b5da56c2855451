/* A process's descendants, as /proc shows them. Under a subreaper, no process can leave the tree.
 * The work follows the size of the tree, whatever else the machine runs. */
#ifndef HOLDFAST_CLI_TREE_H
#define HOLDFAST_CLI_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Makes this process the parent of its orphaned descendants. False, with errno, if it cannot be, or
 * if /proc does not list its children. */
bool tree_adopt_orphans(void);

/* Leaves the present children, all but `kept`, and their descendants out of the tree. Does nothing
 * if `kept` is ending or has ended. */
void tree_spare_children(pid_t kept);

/* Reaps the children that have ended. Returns one that has stopped, or 0 once there is no news.
 * Async-signal-safe. */
pid_t tree_reap(void);

bool tree_contains(pid_t root, pid_t pid);

/* Signals each descendant of `roots` once, parents first. SIGTERM is followed by SIGCONT, so that a
 * stopped process can act on it. A process forked meanwhile may be missed, so SIGKILL must be
 * repeated until there are no children. */
void tree_signal(const pid_t *roots, size_t root_count, int signal);

/* For a moment from now, SIGKILL passes over `helper`, which gets SIGCONT. It is killing the same
 * tree, and must be left to finish if this process dies halfway. */
void tree_kill_last(pid_t helper);

/* How long to wait before repeating SIGKILL: ever longer, for a process that cannot be killed. */
int64_t tree_kill_pause_ms(int64_t elapsed_ms);

/* Kills this process's tree, and returns only once all of it is dead. SIGCHLD must be blocked. */
void tree_kill(void);

#endif
