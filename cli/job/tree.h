/* A process's descendants, as /proc shows them. Under a subreaper, no process can leave the tree.
 */
#ifndef HOLDFAST_CLI_TREE_H
#define HOLDFAST_CLI_TREE_H

#include <stdbool.h>
#include <sys/types.h>

/* Makes this process the parent of its orphaned descendants. False, with errno, if it cannot be, or
 * if /proc does not show it. */
bool tree_adopt_orphans(void);

bool tree_contains(pid_t root, pid_t pid);

/* Signals each descendant of `roots` once, parents first. SIGTERM is followed by SIGCONT, so that a
 * stopped process can act on it. A process forked meanwhile may be missed, so SIGKILL must be
 * repeated until there are no children. */
void tree_signal(const pid_t *roots, size_t root_count, int signal);

#endif
