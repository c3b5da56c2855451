/* The holdfast process while its job runs. */
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "job/forward.h"
#include "job/job.h"
#include "job/process.h"
#include "job/reaper.h"
#include "job/tree.h"
#include "report.h"
#include "signals.h"

/* Stops as the job has, so that the shell takes the terminal back. Where there is no such shell,
 * the kernel discards the signal and the renewals go on.
 *
 * When the job moves again, the relay sends a message and then SIGCONT. So either the message is
 * seen here, or SIGCONT comes after the raise() and undoes it. An `fg` that came before the
 * raise() may have no message yet, so the job's own state counts too. */
static void stop_with_job(const struct job *job, const struct message *report)
{
    wire_send(job->relay, &(struct message){.kind = MSG_STOP_HEARD, .at = report->at});
    int signal = WSTOPSIG(report->value) == SIGSTOP ? SIGTSTP : WSTOPSIG(report->value);
    sigset_t set = only_signal(signal);
    raise(signal);
    struct process process;
    bool moving = process_read(report->sender, &process) && !process.stopped && !process.exiting;
    if (moving || poll(&(struct pollfd){job->relay, POLLIN, 0}, 1, 0) > 0) {
        sigtimedwait(&set, NULL, &(struct timespec){0});
        return;
    }
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

/* False once the relay has ended. */
static bool hear_relay(const struct job *job, struct outcome *outcome)
{
    struct message message;
    enum received received;
    while ((received = wire_receive(job->relay, &message, MSG_DONTWAIT)) == RECEIVED_MESSAGE) {
        if (message.kind == MSG_CANNOT_RUN)
            outcome->error = message.value;
        else if (message.kind == MSG_CANNOT_SIGNAL)
            say(QUIET, "signal %d did not reach the job, which runs as another user",
                message.value);
        else if (WIFSTOPPED(message.value))
            stop_with_job(job, &message);
        else
            outcome->status = message.value;
    }
    return received != RECEIVED_END;
}

/* The guard's last word, or its death. The relay may be dead too, so a guard that was killed leaves
 * the tree to this process, which keeps the lock until it is done. */
static enum ending hear_guard(const struct job *job)
{
    struct message message;
    if (wire_receive(job->guard, &message, 0) == RECEIVED_MESSAGE)
        return message.value;
    tree_kill_last(job->relay_pid);
    tree_kill();
    return ENDED_UNWATCHED;
}

/* While the guard lives it adopts the job's orphans, so any other child here is the caller's.
 * Nothing announces an adoption, so this is repeated. */
static void spare_callers_processes(const struct job *job)
{
    if (job->inherited_children)
        tree_spare_children(job->guard_pid);
}

/* The relay starts nothing if its socket ends, if the guard has gone, or if TERM is due already.
 * False if it is certain to start nothing. */
static bool start(struct job *job, const struct terms *terms, const struct message *plan)
{
    job->kill_at = NEVER;
    bool told = !job->unprepared && wire_send(job->guard, plan) &&
                terms_send(terms, job->guard, &job->kill_at);
    int64_t term_at = job->kill_at - terms->grace_ms; /* in the past if the hold is lost */
    bool in_time = now_ms() < term_at;
    told = told && wire_send(job->relay, &(struct message){.kind = MSG_START, .at = term_at});
    if (!told)
        shutdown(job->relay, SHUT_WR);
    leave_streams_to_job();
    return told && in_time;
}

static void watch(struct job *job, const struct terms *terms, int signals, int children, int news,
                  struct outcome *outcome)
{
    enum { GUARD, RELAY, SIGNALS, CHILDREN, NEWS, COUNT };
    struct pollfd fds[COUNT] = {{job->guard, POLLIN, 0},
                                {job->relay, POLLIN, 0},
                                {signals, POLLIN, 0},
                                {children, POLLIN, 0},
                                {news, POLLIN, 0}};
    struct forwarder forwarder = {
        .signals = signals, .relay = job->relay, .relay_pid = job->relay_pid};
    while (fds[GUARD].fd >= 0 || fds[RELAY].fd >= 0) {
        bool blocked = forward_is_blocked(&forwarder);
        fds[SIGNALS].events = blocked ? 0 : POLLIN;
        fds[RELAY].events = blocked ? POLLIN | POLLOUT : POLLIN;
        fds[GUARD].events =
            terms_send(terms, job->guard, &job->kill_at) ? POLLIN : POLLIN | POLLOUT;
        if (poll(fds, COUNT, terms_nap_ms(terms, job->kill_at)) < 0)
            continue;
        spare_callers_processes(job);
        if (fds[CHILDREN].revents) {
            rearm_children(children);
            reap_children();
        }
        if (fds[SIGNALS].revents || blocked)
            forward_signals(&forwarder);
        if (fds[RELAY].revents && !hear_relay(job, outcome))
            fds[RELAY].fd = -1;
        if (fds[NEWS].revents && !terms_hear(terms))
            fds[NEWS].fd = -1;
        if (fds[GUARD].revents & ~POLLOUT) {
            outcome->ending = hear_guard(job);
            fds[GUARD].fd = -1;
        }
    }
}

int job_run(struct job *job, const struct terms *terms, struct outcome *outcome)
{
    sigset_t blocked;
    block_signals(&blocked, NULL);
    if (interrupted())
        return interrupted();

    struct message plan;
    int news;
    int status = terms_plan(terms, &plan, &news);
    if (status != 0)
        return status;
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return fail(EX_OSERR, "cannot adopt the job's orphans: %m");
    spare_callers_processes(job);

    sigdelset(&blocked, SIGCHLD);
    int signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
    int children = watch_children();
    status = signals < 0 || children < 0 ? fail(EX_OSERR, "cannot watch for signals: %m") : 0;
    if (status == 0) {
        *outcome = (struct outcome){.never_started = !start(job, terms, &plan)};
        watch(job, terms, signals, children, news, outcome);
    }
    close(signals);
    close(children);
    return status;
}
