/* What a wait shows, and what to say about a lock that is busy. */
#ifndef HOLDFAST_CLI_WAITING_H
#define HOLDFAST_CLI_WAITING_H

#include <sys/types.h>

#include "report.h"
#include "text.h"

/* Such as "held by ann@db1 pid 42 (backup.sh) for 5m"; empty if the store does not say. */
struct phrase describe_holders(hf_client *client, const char *name);

/* Whether the store names that process of this host as a holder. */
bool is_held_by(hf_client *client, const char *name, pid_t pid);

/* Shows the line if stderr is a terminal. Elsewhere, -v says who holds the lock at the start and
 * each minute. A wait that is soon over shows nothing. */
void waiting_line_start(hf_client *client, const char *name);

/* Erases the line. */
void waiting_line_stop(void);

/* As say(), from any thread, but takes the place of the line, which is then drawn again below. */
void say_above_line(enum verbosity level, const char *text);

/* Says that the store keeps failing, the first time only. */
void say_still_waiting(const char *why);

/* Makes the next time a first time again. */
void note_store_is_back(void);

#endif
