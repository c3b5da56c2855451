/* The command of --on-lost. Without that option, these functions do nothing. */
#ifndef HOLDFAST_CLI_ON_LOST_H
#define HOLDFAST_CLI_ON_LOST_H

#include "args.h"
#include "job/wire.h"

struct on_lost {
    const char *text; /* NULL once it has been started */
    int output;       /* a copy of stdout, which holdfast otherwise leaves to the job */
    pid_t pid;
};

/* Call it after job_prepare(). Returns 0, or reports the failure and gives the exit status. */
int on_lost_prepare(struct on_lost *on_lost, const struct args *args);

/* Starts the command, unless it has been, and does not wait for it. Call it after job_run(). */
void on_lost_start(struct on_lost *on_lost, const struct launch *launch, const char *name,
                   int64_t token);

/* Waits for the command if it was started, and passes on the signals that ask holdfast to stop. */
void on_lost_await(const struct on_lost *on_lost);

#endif
