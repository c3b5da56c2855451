/* Whether the worker has been told to stop, or has a reason of its own to.
 *
 * Any thread may call these, once stopping_start() has returned. */
#ifndef HOLDFAST_CLI_TASKS_STOPPING_H
#define HOLDFAST_CLI_TASKS_STOPPING_H

#include <holdfast.h>
#include <stdbool.h>

struct stopping {
    hf_cancel *cancel; /* fired once no more tasks are to be taken */
    int signals;       /* readable while a signal waits for is_stopping() to hear it */
    int halt;          /* readable for good once the running jobs are to be stopped too */
};

/* Blocks the signals that ask to stop, so call it before there are threads. Returns 0, or reports
 * the failure and returns the exit status. */
int stopping_start(struct stopping *stopping);

/* Not 0 if no more jobs may start. It counts every signal that has been sent by now. */
int is_stopping(void);

/* Stops with an exit status. True if this is the first failure, which is the one that stands. */
bool stop_with(int status);

/* The exit status, once all other threads have ended. Undoes stopping_start(). */
int stopping_end(void);

#endif
