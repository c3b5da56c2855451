/* The period of a run under --once-per or --once-for. Without those, these functions do nothing.
 * Those that return an int give 0, or report the failure and give the exit status. */
#ifndef HOLDFAST_CLI_PERIOD_H
#define HOLDFAST_CLI_PERIOD_H

#include <holdfast/once.h>

#include "job/job.h"

struct period {
    const struct args *args;
    hf_client *client;
    const char *name; /* of the lock */
    const char *text; /* NULL without --once-per or --once-for */
    char current[HF_PERIOD_SIZE];
    int64_t chosen_ms;   /* the store's time when `current` was */
    const hf_hold *hold; /* NULL for a nested run */
    hf_run run;
    bool ended_itself;   /* which the history now says */
    bool outlasted_hold; /* the job ended under its hold, which ran out while that was recorded */
};

/* Checks the options. Call it after job_prepare(), while the process has one thread. */
int period_prepare(struct period *period, const struct args *args);

/* Sets period->text. */
int period_choose(struct period *period, hf_client *client, int64_t wait_ms);

/* Takes the place of hf_lock() if there is a period. */
hf_status period_lock(struct period *period, int64_t wait_ms, const hf_lock_options *options,
                      hf_hold *hold);

/* The last step before the start, so that a host that cannot get that far leaves the period to the
 * others. `deadline` is that of -w. Returns false with the exit status, having said why, unless the
 * job is to run. */
bool period_begin(struct period *period, int64_t token, int64_t deadline, int *status);

/* Comes before the release. `outcome` is NULL if job_run() failed. */
void period_end(struct period *period, const struct outcome *outcome);

/* Follows a release that found the lock lost. It overwrites hf_last_error(). */
void period_lost(struct period *period);

#endif
