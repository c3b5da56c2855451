/* The holdfast process before its job starts, and after it ends. watch.c has the time between. */
#include "job/job.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "job/reaper.h"
#include "report.h"
#include "signals.h"

int job_prepare(struct job *job)
{
    struct launch *launch = &job->launch;
    uint64_t address;
    int guard[2];
    int relay[2];
    if (getrandom(&address, sizeof address, 0) != sizeof address ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, guard) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, relay) != 0)
        return fail(EX_OSERR, "cannot start the job's guard: %m");
    snprintf(launch->address, sizeof launch->address, "%016" PRIx64, address);
    launch->holdfast = getpid();
    signal(SIGCHLD, SIG_DFL);
    job->inherited_children = waitpid(-1, NULL, WNOHANG) >= 0;

    sigset_t mask;
    block_signals(NULL, &mask);
    job->guard_pid = fork();
    if (job->guard_pid == 0) {
        close(guard[0]);
        close(relay[0]);
        guard_main(launch, guard[1], relay[1]);
    }
    int status = job->guard_pid < 0 ? fail(EX_OSERR, "cannot start the job's guard: %m") : 0;
    /* After the fork, so the job does not inherit it. An ignored signal is still queued while it is
     * blocked, as all are while the job runs, so it is passed on then. */
    if (launch->hup_reloads)
        signal(SIGHUP, SIG_IGN);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    reaper_start(job->guard_pid);
    if (getpid() == 1) /* the kernel drops the signals that PID 1 does not handle */
        cancel_on_signals();
    close(guard[1]);
    close(relay[1]);
    job->guard = guard[0];
    job->relay = relay[0];
    return status;
}

static int await_ready(const struct job *job, struct message *message, int *fd)
{
    bool ready = wire_receive_fd(job->guard, message, fd) && message->kind == MSG_READY;
    return ready ? message->value : ESRCH;
}

int job_await_guard(struct job *job)
{
    if (job->relay_pid)
        return 0;
    struct message message;
    int error = await_ready(job, &message, &job->outer);
    job->relay_pid = message.sender;
    if (error)
        return fail(
            EX_OSERR, "cannot start the job's guard: %s",
            error == ENOENT
                ? "it needs /proc to be mounted, and to list children (CONFIG_PROC_CHILDREN)"
                : strerror(error));
    return 0;
}

int job_follow(struct job *job, const char *address)
{
    struct message message = {.kind = MSG_FOLLOW};
    snprintf(message.text, sizeof message.text, "%s", address);
    int error = wire_send(job->guard, &message) ? await_ready(job, &message, &job->outer) : errno;
    if (error)
        return error;
    if (job->outer < 0)
        return EMFILE;
    return wire_send_fd(job->relay, &(struct message){.kind = MSG_KEEP}, job->outer) ? 0 : errno;
}

/* Waits for word from the guard, with the signals in `mask` blocked. Returns 0, or an errno. */
static int await_guard_until(const struct job *job, int64_t deadline, const sigset_t *mask)
{
    for (;;) {
        if (interrupted())
            return EINTR;
        struct timespec left = timespec_of(MAX(deadline - now_ms(), 0));
        int ready = ppoll(&(struct pollfd){job->guard, POLLIN, 0}, 1, &left, mask);
        if (ready >= 0)
            return ready ? 0 : ETIMEDOUT;
    }
}

static int hear_turn(const struct job *job)
{
    struct message message;
    if (wire_receive(job->guard, &message, 0) == RECEIVED_END)
        return ESRCH;
    return message.kind == MSG_TURN ? message.value : ESTALE;
}

int job_await_turn(const struct job *job, hf_mode mode, int64_t wait_ms)
{
    int64_t give_up_at = time_in(wait_ms);
    struct message message = {.kind = MSG_ASK_TURN, .value = (int)mode};
    if (!wire_send(job->guard, &message) && errno != EPIPE) /* hear_turn() says why it has gone */
        return errno;
    sigset_t mask;
    block_signals(NULL, &mask);
    /* Even a try needs the first answer, which says whether there is anything to wait for. */
    int error = EBUSY;
    for (int64_t deadline = NEVER; error == EBUSY; deadline = give_up_at) {
        error = await_guard_until(job, deadline, &mask);
        if (error == 0)
            error = hear_turn(job);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}

/* For what the job must not start without. */
static void prepare(struct job *job, int socket, const struct message *message)
{
    if (!wire_send(socket, message))
        job->unprepared = true;
}

void job_setenv(struct job *job, const char *name, const char *value)
{
    struct message message = {.kind = MSG_SETENV};
    snprintf(message.text, sizeof message.text, "%s=%s", name, value);
    prepare(job, job->relay, &message);
}

void job_announce(struct job *job, const char *name, const char *value)
{
    struct message message = {.kind = MSG_ANNOUNCE};
    snprintf(message.text, sizeof message.text, "%s=%s", name, value);
    prepare(job, job->guard, &message);
    job_setenv(job, name, value);
}

void job_dismiss_guard(const struct job *job)
{
    wire_send(job->guard, &(struct message){.kind = MSG_RELEASED});
}

void job_close(struct job *job)
{
    close(job->guard);
    close(job->relay);
    await_child(job->guard_pid);
}
