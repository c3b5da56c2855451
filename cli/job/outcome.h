/* How a run's job ended, in words and as an exit status. */
#ifndef HOLDFAST_CLI_OUTCOME_H
#define HOLDFAST_CLI_OUTCOME_H

#include "job/job.h"
#include "text.h"

/* Returns the run's exit status, having said why if that is not the job's own. */
int outcome_report(const struct outcome *outcome, const struct args *args, hf_client *client,
                   const struct launch *launch);

/* How the job failed, in a few words. Empty if it succeeded, or never started. */
struct phrase outcome_failure(const struct outcome *outcome);

#endif
