/* A job's command, as the command line gives it. */
#ifndef HOLDFAST_CLI_LAUNCH_H
#define HOLDFAST_CLI_LAUNCH_H

#include "args.h"
#include "job/wire.h"

/* Fills in the command, the store, and how the caller treats signals, so call it before changing
 * that. Returns 0, or reports the mistake and returns the exit status. */
int launch_describe(struct launch *launch, const struct args *args);

/* The label for a hold that is given none. */
void launch_label(const struct launch *launch, char label[HF_NAME_MAX + 1]);

/* The exit status for the errno with which the command could not be run. */
int launch_status(int error);

/* Reports that errno, and returns its exit status. */
int launch_fail(const struct launch *launch, int error);

#endif
