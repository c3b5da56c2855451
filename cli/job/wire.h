/* The processes of `holdfast run`, and the messages between them.
 *
 *   holdfast       holds the lock and renews it
 *     hf-guard     stops the job's tree on time, from a session of its own
 *       hf-relay   starts the job, and passes on the signals that the job did not get itself
 *         job
 *
 * All but the guard stay in the caller's process group, so the terminal treats the job as it would
 * without them. Whatever kills or stops that group leaves the guard running. */
#ifndef HOLDFAST_CLI_WIRE_H
#define HOLDFAST_CLI_WIRE_H

#include <holdfast/handle.h>
#include <signal.h>
#include <stdbool.h>

enum message_kind {
    /* holdfast to the guard */
    MSG_PLAN,   /* value: the grace; at: when --max-hold ends the job; text: the handle, if any */
    MSG_LEASE,  /* at: when to send KILL, unless a later message moves it */
    MSG_LOST,   /* the lock is lost */
    MSG_FOLLOW, /* text: the address of an outer run's guard */
    /* a guard to holdfast, or to the guard of a nested run */
    MSG_READY,    /* value: 0, or errno; sender: the relay's pid */
    MSG_STOPPING, /* the outer guard is sending TERM; at: when it will send KILL */
    MSG_OVER,     /* value: the ending; nothing runs under the lock any more */
    /* holdfast to the relay */
    MSG_SETENV, /* text: NAME=VALUE */
    MSG_START,  /* at: when it is too late to start */
    MSG_SIGNAL, /* value: the signal; sender: its pid, or 0 for the kernel; at: when it came */
    /* the relay to holdfast */
    MSG_CANNOT_RUN,    /* value: errno */
    MSG_STATUS,        /* value: from waitpid(), when the job stops, continues or ends */
    MSG_CANNOT_SIGNAL, /* value: a signal that the relay has no right to send */
};

enum ending {
    ENDED_ITSELF,
    ENDED_AT_MAX_HOLD,
    ENDED_LOST,
    ENDED_UNRENEWED,
    ENDED_WITH_OUTER,
    ENDED_UNWATCHED, /* one of the three processes was killed */
};

/* The relay's exit statuses. */
enum { RELAY_JOB_EXITED, RELAY_JOB_CUT_SHORT, RELAY_TOO_LATE, RELAY_FAILED };

struct message {
    enum message_kind kind;
    int value;
    pid_t sender;
    int64_t at;
    char text[HF_HANDLE_SIZE + 128];
};

/* What the guard and the relay know from the start. */
struct launch {
    char **command;
    char **argv; /* holdfast's own */
    const char *store;
    char address[17]; /* where nested runs find the guard */
    pid_t holdfast;
    sigset_t mask; /* the caller's, for the job */
    bool children_ignored;
};

_Noreturn void guard_main(const struct launch *launch, int holdfast, int holdfast_for_relay);

/* `guard` is a pipe that ends with the guard. */
_Noreturn void relay_main(const struct launch *launch, int holdfast, int guard);

/* Never waits. False with EPIPE if the peer has gone, and with EAGAIN if it has too much unread. */
bool wire_send(int socket, const struct message *message);

enum received { RECEIVED_END, RECEIVED_NOTHING, RECEIVED_MESSAGE };

/* `flags` is 0 or MSG_DONTWAIT. */
enum received wire_receive(int socket, struct message *message, int flags);

/* A descriptor that is readable while SIGCHLD, which must be blocked, is pending; or -1. */
int watch_children(void);

/* Makes that descriptor wait for the next SIGCHLD. */
void rearm_children(int fd);

/* Lets go of stdin and stdout, so that a pipe ends when the job closes it. */
void leave_streams_to_job(void);

/* Gives this process a new name and command line, so that a signal sent to holdfast by name reaches
 * holdfast alone. Every string in `argv` is lost. */
void rename_process(char **argv, const char *name);

#endif
