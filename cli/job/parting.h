/* What becomes of a run's hold once its job is dead. It is released, unless it came from --handle,
 * or the job failed under --keep-on-failure. */
#ifndef HOLDFAST_CLI_PARTING_H
#define HOLDFAST_CLI_PARTING_H

#include "job/wire.h"

/* Comes before the start: has the store promise the time that a failure would keep the lock for.
 * Returns 0, or reports the failure and gives the exit status. */
int parting_secure(const struct launch *launch, hf_client *client, hf_hold hold);

/* Ends the hold, and returns as hf_unlock() does, with the cause in `message`. `failure` says how
 * the job failed, and is NULL if it succeeded or never started. */
hf_status part_with_hold(const struct launch *launch, hf_client *client, hf_hold hold,
                         const char *failure, char *message, size_t size);

/* The same for the guard of a holdfast that was killed. If this fails, the lease runs out. */
void part_with_handle(const struct launch *launch, const char *store, const char *handle);

#endif
