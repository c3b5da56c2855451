#include "commands.h"

#define DURATIONS "A DURATION is like 500ms, 30s, 5m, 1h30m or 1d; a bare number is seconds."

static const char run_details[] =
    "The default is to wait for ever, with a lease of 2m that is renewed while the job\n"
    "runs. The job gets HOLDFAST_NAME and HOLDFAST_TOKEN.\n" DURATIONS "\n\n"
    "Exit status: the job's own, or\n"
    "   75  the lock is busy            124  stopped at --max-hold\n"
    "   69  the store is unavailable    125  the lock was lost\n"
    "   77  access was denied           126  the command cannot be run\n"
    "   64  bad input                   127  the command was not found";

/* In the order of --help. */
const struct command commands[] = {
    {"run", "NAME", "run a command while holding a lock",
     LOCK_OPTIONS | WITH(COMMAND) | WITH(GRACE) | WITH(MAX_HOLD), run_command, run_details},
    {0},
};
