/* Re-entry across processes. A run describes its hold in the job's environment, where a run inside
 * the job finds it; failing that, it asks the guard. */
#ifndef HOLDFAST_CLI_NEST_H
#define HOLDFAST_CLI_NEST_H

#include "job/job.h"

struct nesting {
    int64_t deadline;  /* given: until when to keep trying a store that fails */
    int64_t permits;   /* given: those that this run asks for, or 0 */
    int64_t token;     /* of the outer hold that was joined, or 0 */
    pid_t unreachable; /* an outer run that holds the lock but cannot be joined, or 0 */
};

void nest_announce(struct job *job, hf_client *client, hf_hold hold, hf_mode mode);

/* Joins an outer run that holds `name` on this store, if there is one. Returns 0, or reports the
 * failure and returns the exit status. */
int nest_reenter(struct job *job, hf_client *client, const char *name, hf_mode mode,
                 struct nesting *nesting);

/* The handle of the hold that the innermost run gave this process, or NULL. */
const char *nest_own_handle(void);

/* Reports an errno from job_follow() or job_await_turn(), and returns the exit status. */
int nest_fail(const char *name, int error);

#endif
