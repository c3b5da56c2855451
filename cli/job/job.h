/* A job, as the holdfast process sees it. wire.h shows the processes. Functions that return an int
 * give 0, or report the failure and give the exit status. */
#ifndef HOLDFAST_CLI_JOB_H
#define HOLDFAST_CLI_JOB_H

#include "job/terms.h"

struct job {
    struct launch launch;
    int guard; /* sockets */
    int relay;
    /* To the outer guard, or -1. All three processes keep it open, since any of them may be the
     * last one left to stop the job. */
    int outer;
    pid_t guard_pid;
    pid_t relay_pid;
    bool inherited_children; /* from the caller, which are no part of the job */
    bool unprepared;         /* a message that the job needs was not sent */
    int64_t kill_at;         /* as the guard was last told; 0 once it has heard of a loss */
};

struct outcome {
    enum ending ending;
    int error;          /* why the command could not be run, or 0 */
    int status;         /* from waitpid(), if it ended by itself */
    bool never_started; /* for certain: the relay was told too late, or not at all */
};

/* Forks the guard, after launch_describe(). Call it while the process has one thread and no
 * client. It returns without waiting, so that the lock can be taken meanwhile. */
int job_prepare(struct job *job);

/* Waits until the guard is in place, if it is not yet. */
int job_await_guard(struct job *job);

/* Ties the job to an outer run, once the guard is in place. Returns 0, or an errno as follow()
 * gives. */
int job_follow(struct job *job, const char *address);

/* Then waits for the nested runs beside this one. Returns 0, or an errno: ETIMEDOUT, EINTR for a
 * signal that interrupted() knows, or ESTALE if the outer hold is ending. */
int job_await_turn(const struct job *job, hf_mode mode, int64_t wait_ms);

void job_setenv(struct job *job, const char *name, const char *value);

/* job_setenv(), for a variable that the guard also gives to any nested run that asks. */
void job_announce(struct job *job, const char *name, const char *value);

/* Starts the job, and returns once nothing runs under the lock. Signals stay blocked. */
int job_run(struct job *job, const struct terms *terms, struct outcome *outcome);

/* Follows job_run() and the release. Until then, the guard releases the lock if holdfast dies. */
void job_dismiss_guard(const struct job *job);

/* Undoes job_prepare(), whether or not the job ran. */
void job_close(struct job *job);

#endif
