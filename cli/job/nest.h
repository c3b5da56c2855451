/* Re-entry across processes. A run describes its hold in the job's environment, where a run inside
 * the job finds it. */
#ifndef HOLDFAST_CLI_NEST_H
#define HOLDFAST_CLI_NEST_H

#include "job/job.h"

void nest_announce(struct job *job, hf_client *client, hf_hold hold, hf_mode mode);

/* Joins an outer run that holds `name` on this store, and gives its token; or gives 0 if there is
 * none. Returns 0, or reports the failure and returns the exit status. */
int nest_reenter(struct job *job, hf_client *client, const char *name, hf_mode mode,
                 int64_t *token);

#endif
