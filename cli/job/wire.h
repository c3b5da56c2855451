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

#define GUARD_NAME "hf-guard"

/* The guards of different releases talk to each other, so a kind keeps its number. */
enum message_kind {
    /* holdfast to the guard */
    MSG_PLAN,   /* value: the grace; at: when --max-hold ends the job; text: the handle, if any */
    MSG_LEASE,  /* at: when to send KILL, unless a later message moves it */
    MSG_LOST,   /* the lock is lost */
    MSG_FOLLOW, /* text: the address of an outer run's guard */
    /* a guard to holdfast, or to another guard */
    MSG_READY,    /* value: 0, or errno; sender: the relay's pid */
    MSG_STOPPING, /* the outer guard is sending TERM; at: when it will send KILL */
    MSG_OVER,     /* value: the ending; nothing runs under the lock any more */
    /* holdfast to the relay */
    MSG_SETENV, /* text: NAME=VALUE */
    MSG_START,  /* at: when it is too late to start */
    MSG_SIGNAL, /* value: the signal; sender: its pid, or 0 for the kernel; at: when it came */
    /* the relay to holdfast */
    MSG_CANNOT_RUN,    /* value: errno */
    MSG_STATUS,        /* value: from waitpid(); sender: the job's pid; at: its count of stops */
    MSG_CANNOT_SIGNAL, /* value: a signal that the relay has no right to send */
    /* for nested runs */
    MSG_ANNOUNCE, /* holdfast to its guard, and that to a nested run; text: nest.c's variable */
    MSG_ASK_TURN, /* holdfast to its guard, and that to the outer one; value: the mode */
    MSG_TURN,     /* the way back; value: 0, EBUSY with another to follow, or ESTALE */
    MSG_KEEP,     /* holdfast to the relay; carries the socket to the outer guard */
    /* the relay to the guard */
    MSG_CUT_SHORT, /* as RELAY_JOB_CUT_SHORT, but part of the tree is left */
    /* holdfast to the relay */
    MSG_STOP_HEARD, /* at: from the MSG_STATUS of a stop; the signals that follow came after that */
    /* holdfast to the guard */
    MSG_RELEASED, /* the answer to MSG_OVER: holdfast has released the lock, or has tried to */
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
    bool hup_reloads;
    bool leaves_nothing; /* the rest of the tree is stopped however the job ends */

    /* For parting.h. */
    bool leaves_held;
    int64_t keep_ms;
    char label[HF_NAME_MAX + 1]; /* with keep_ms */
};

_Noreturn void guard_main(const struct launch *launch, int holdfast, int holdfast_for_relay);

/* `guard` is a socket that ends when the guard dies, or wants the tree killed. */
_Noreturn void relay_main(const struct launch *launch, int holdfast, int guard);

/* Never waits. False with EPIPE if the peer has gone, and with EAGAIN if it has too much unread. */
bool wire_send(int socket, const struct message *message);

/* The same, with a copy of `fd` unless that is -1. */
bool wire_send_fd(int socket, const struct message *message, int fd);

enum received { RECEIVED_END, RECEIVED_NOTHING, RECEIVED_MESSAGE };

/* `flags` is 0 or MSG_DONTWAIT. */
enum received wire_receive(int socket, struct message *message, int flags);

/* Waits for a message, and gives the descriptor that it carries, or -1. */
enum received wire_receive_fd(int socket, struct message *message, int *fd);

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
