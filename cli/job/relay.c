/* The job's parent. It shares the job's process group, so a signal that it receives as well as
 * holdfast was sent to the whole group, and has reached the job already. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "job/process.h"
#include "job/tree.h"
#include "job/wire.h"
#include "report.h"
#include "signals.h"

enum {
    SAME_SIGNAL_MS = 20, /* a service manager signals its processes in turn, within about this */
    SAME_SERIES_MS = 100,
};

enum { STATUS_CONTINUED = 0xffff }; /* what WIFCONTINUED() accepts, and no macro makes */

struct relay {
    const struct launch *launch;
    int holdfast;
    int guard;
    int children;
    pid_t job;
    bool job_stopped;
    int64_t stops;       /* how often the job has stopped */
    int64_t stops_heard; /* how many of those holdfast knows of */
    bool sent_stop;
    struct message direct; /* the last signal, if it was sent to holdfast alone */
    sigset_t refused;
    bool told_to_stop; /* for good: nothing shows whether a later exit is the answer to it */
};

static void await_start(int holdfast)
{
    struct message message;
    int kept; /* open until this process ends */
    while (wire_receive_fd(holdfast, &message, &kept) == RECEIVED_MESSAGE) {
        if (message.kind == MSG_KEEP)
            continue;
        if (message.kind == MSG_START && now_ms() < message.at)
            return;
        if (message.kind == MSG_START)
            _exit(RELAY_TOO_LATE);
        char *value = message.text;
        const char *name = strsep(&value, "=");
        if (!value || setenv(name, value, 1) != 0)
            break;
    }
    _exit(RELAY_FAILED);
}

static void report_errno(int holdfast)
{
    wire_send(holdfast, &(struct message){.kind = MSG_CANNOT_RUN, .value = errno});
}

/* For a script that has no "#!" line, glibc's execvp() does this itself, but musl's does not. */
static void exec_through_shell(char *const *command)
{
    static char *const shell[] = {"/bin/sh", "-c", "exec \"$0\" \"$@\""};
    enum { SHELL_WORDS = sizeof shell / sizeof *shell };
    size_t count = 0;
    while (command[count])
        count++;
    char **words = calloc(SHELL_WORDS + count + 1, sizeof *words);
    if (!words)
        return;
    memcpy(words, shell, sizeof shell);
    memcpy(words + SHELL_WORDS, command, count * sizeof *words);
    execv(words[0], words);
    free(words);
}

static _Noreturn void become_job(const struct relay *relay)
{
    const struct launch *launch = relay->launch;
    if (launch->children_ignored)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &launch->mask, NULL);
    execvp(launch->command[0], launch->command);
    if (errno == ENOEXEC)
        exec_through_shell(launch->command);
    report_errno(relay->holdfast);
    _exit(EXIT_CANNOT_RUN);
}

/* Not posix_spawnp(), which refuses a script that has no "#!" line. This process has one thread and
 * no signal handlers, so the child of vfork() can do it no harm. */
static pid_t spawn(const struct relay *relay)
{
    pid_t pid = vfork(); /* NOLINT(*.vfork,bugprone-unsafe-functions) */
    if (pid == 0)
        become_job(relay); /* NOLINT(*.Vfork) */
    return pid;
}

/* The job did not exist when these were sent. */
static void forget_pending_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
}

/* A hangup means nothing to a job under nohup. The other signals count unless the caller ignored
 * them too: system() ignores INT and QUIT while it waits for a child that they end. */
static void note_signal(struct relay *relay, int signal)
{
    if (signal == SIGHUP && relay->launch->hup_reloads)
        return;
    bool may_ignore = signal == SIGHUP || is_ignored(signal);
    if (asks_to_stop(signal) && !(may_ignore && process_ignores(relay->job, signal)))
        relay->told_to_stop = true;
}

/* The job may answer a signal to its group, and exit, before holdfast has passed that on. */
static void note_pending_signals(struct relay *relay)
{
    sigset_t pending;
    sigpending(&pending);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&pending, signal) == 1)
            note_signal(relay, signal);
    struct message message;
    while (wire_receive(relay->holdfast, &message, MSG_DONTWAIT) == RECEIVED_MESSAGE)
        note_signal(relay, message.value);
}

/* The guard stops what is left, but it and holdfast may both be killed before that is done. */
static void outlast_tree(const struct relay *relay)
{
    close(relay->holdfast);
    struct pollfd fds[] = {{relay->guard, POLLIN, 0}, {relay->children, POLLIN, 0}};
    for (bool told = false; !fds[0].revents; told = true) {
        rearm_children(relay->children);
        pid_t pid;
        while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (pid < 0)
            return;
        if (!told && !wire_send(relay->guard, &(struct message){.kind = MSG_CUT_SHORT}))
            break;
        poll(fds, 2, -1);
    }
    tree_kill();
}

static _Noreturn void end_with_job(struct relay *relay, int status)
{
    note_pending_signals(relay);
    if (WIFEXITED(status) && !relay->told_to_stop && !relay->launch->leaves_nothing)
        _exit(RELAY_JOB_EXITED);
    outlast_tree(relay);
    _exit(RELAY_JOB_CUT_SHORT);
}

/* Whether this process got the signal too. The wait for it counts from when holdfast got its own,
 * so the waits of many signals overlap, and a series that goes to holdfast alone waits just once.
 */
static bool sent_to_group(struct relay *relay, const struct message *message)
{
    const struct message *last = &relay->direct;
    bool in_series = message->value == last->value && message->sender == last->sender &&
                     message->at - last->at < SAME_SERIES_MS;
    int64_t wait_ms = in_series ? 0 : message->at + SAME_SIGNAL_MS - now_ms();
    struct timespec patience = timespec_of(MAX(wait_ms, 0));
    sigset_t set = only_signal(message->value);
    siginfo_t info;
    bool to_group = sigtimedwait(&set, &info, &patience) > 0 && info.si_pid == message->sender;
    relay->direct = to_group ? (struct message){0} : *message;
    return to_group;
}

/* Once for each signal, which leaves room in the socket for the job's status. */
static void report_refusal(struct relay *relay, int signal)
{
    if (!sigismember(&relay->refused, signal))
        wire_send(relay->holdfast, &(struct message){.kind = MSG_CANNOT_SIGNAL, .value = signal});
    sigaddset(&relay->refused, signal);
}

static void report_status(struct relay *relay, int status)
{
    relay->stops += WIFSTOPPED(status);
    /* holdfast stops when the job does, and relies on this order to go on with it. */
    struct message report = {
        .kind = MSG_STATUS, .value = status, .sender = relay->job, .at = relay->stops};
    if (wire_send(relay->holdfast, &report) && relay->job_stopped)
        kill(relay->launch->holdfast, SIGCONT);
    relay->job_stopped = WIFSTOPPED(status);
}

static void reap(struct relay *relay)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid != relay->job)
            continue;
        /* waitpid() gives only the latest change, and a job goes on between two stops. */
        if (WIFSTOPPED(status) && relay->job_stopped)
            report_status(relay, STATUS_CONTINUED);
        report_status(relay, status);
        if (WIFEXITED(status) || WIFSIGNALED(status))
            end_with_job(relay, status);
    }
}

static bool suspends(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool is_pending(int signal)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, signal) == 1;
}

/* SIGCONT and a stop cancel each other, which wipes out the sign that the job has had the earlier
 * one already. This tells whether something later has overtaken the signal. */
static bool is_outdated(struct relay *relay, int signal)
{
    if (suspends(signal))
        return is_pending(SIGCONT) || relay->stops_heard < relay->stops;
    if (signal != SIGCONT || !(is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU)))
        return false;
    /* The pending stop is the earlier one if the job is stopped and holdfast already knew that. */
    reap(relay);
    return !relay->job_stopped || relay->stops_heard < relay->stops;
}

static void pass_on(struct relay *relay, const struct message *message)
{
    int signal = message->value;
    note_signal(relay, signal);
    /* A stop that was passed on just as the group was continued may have reached the job last. */
    bool undoes_stop = signal == SIGCONT && relay->sent_stop;
    if (sent_to_group(relay, message) && getpgid(relay->job) == getpgrp() && !undoes_stop)
        return;
    if (is_outdated(relay, signal))
        return;
    if (kill(relay->job, signal) != 0)
        report_refusal(relay, signal);
    if (signal == SIGCONT || suspends(signal))
        relay->sent_stop = signal != SIGCONT;
}

void relay_main(const struct launch *launch, int holdfast, int guard)
{
    int children = watch_children();
    struct relay relay = {
        .launch = launch, .holdfast = holdfast, .guard = guard, .children = children};
    /* A relay that was stopped must be awake when the guard dies. */
    if (children < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGCONT) != 0)
        _exit(RELAY_FAILED);
    await_start(holdfast);
    forget_pending_signals();
    struct pollfd fds[] = {{guard, POLLIN, 0}, {holdfast, POLLIN, 0}, {children, POLLIN, 0}};
    if (poll(fds, 1, 0) != 0)
        _exit(RELAY_FAILED);
    relay.job = spawn(&relay);
    if (relay.job < 0) {
        report_errno(holdfast);
        _exit(RELAY_JOB_EXITED);
    }
    leave_streams_to_job();
    rename_process(launch->argv, "hf-relay");

    while (!fds[0].revents) {
        poll(fds, 3, -1);
        rearm_children(children);
        reap(&relay);
        struct message message;
        enum received received = wire_receive(holdfast, &message, MSG_DONTWAIT);
        if (received == RECEIVED_MESSAGE && message.kind == MSG_STOP_HEARD)
            relay.stops_heard = message.at;
        else if (received == RECEIVED_MESSAGE)
            pass_on(&relay, &message);
        else if (received == RECEIVED_END)
            fds[1].fd = -1;
    }
    tree_kill(); /* the guard and holdfast may both be gone before they have done it */
    _exit(RELAY_FAILED);
}
