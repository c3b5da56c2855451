/* The guard stops the job's tree before the lease ends, whatever has become of holdfast. Until the
 * tree is dead it never waits for a store, a terminal or a pipe.
 *
 *   ----------- TERM ----------- KILL --- deadline
 *                |<--- grace --->|<-- margin -->|
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "job/ancestors.h"
#include "job/followers.h"
#include "job/parting.h"
#include "job/tree.h"
#include "job/wire.h"
#include "report.h"

/* What has to end before the lock may go. */
enum scope { SCOPE_NONE, SCOPE_FOLLOWERS, SCOPE_TREE };

struct guard {
    int holdfast; /* each socket is -1 once it has ended */
    int outer;
    int to_relay;
    int children;
    int timer;
    int inquiries; /* see ancestors.h */
    pid_t relay;
    bool childless;
    char *store;

    struct message plan; /* zeroed until the lock is held */
    struct message announcement;
    int64_t lease_end;

    bool outer_gives_turns;
    bool awaits_turn;

    enum scope stopping;
    enum ending ending;
    int64_t grace_end;
    struct followers followers;
};

static int64_t kill_time(const struct guard *guard)
{
    return MIN(guard->grace_end, guard->lease_end);
}

static void signal_scope(const struct guard *guard, int signal)
{
    pid_t self = getpid();
    if (guard->stopping == SCOPE_TREE)
        tree_signal(&self, 1, signal);
    else
        followers_signal(&guard->followers, signal);
}

static void tell_turn(struct guard *guard, int error)
{
    if (guard->awaits_turn)
        wire_send(guard->holdfast, &(struct message){.kind = MSG_TURN, .value = error});
    guard->awaits_turn = guard->awaits_turn && error == EBUSY;
}

static void ask_turn(struct guard *guard, const struct message *request)
{
    guard->awaits_turn = true;
    if (guard->stopping || !wire_send(guard->outer, request))
        tell_turn(guard, ESTALE);
    else if (!guard->outer_gives_turns)
        tell_turn(guard, 0);
}

/* The first reason stands. */
static void stop(struct guard *guard, enum scope scope, enum ending ending)
{
    if (guard->stopping)
        return;
    guard->stopping = scope;
    guard->ending = ending;
    guard->grace_end = now_ms() + guard->plan.value;
    followers_warn(&guard->followers, kill_time(guard));
    /* The outer guard sends that TERM itself. */
    if (ending != ENDED_WITH_OUTER && now_ms() < kill_time(guard))
        signal_scope(guard, SIGTERM);
}

static void hang_up(int *socket)
{
    close(*socket);
    *socket = -1;
}

static void obey(struct guard *guard, const struct message *message)
{
    if (message->kind == MSG_PLAN) {
        guard->plan = *message;
    } else if (message->kind == MSG_LEASE) {
        guard->lease_end = message->at;
    } else if (message->kind == MSG_LOST) {
        stop(guard, SCOPE_TREE, ENDED_LOST);
    } else if (message->kind == MSG_FOLLOW) {
        guard->outer = follow(message->text, &guard->outer_gives_turns);
        int error = guard->outer < 0 ? errno : 0;
        wire_send_fd(guard->holdfast, &(struct message){.kind = MSG_READY, .value = error},
                     guard->outer);
    } else if (message->kind == MSG_ASK_TURN) {
        ask_turn(guard, message);
    } else if (message->kind == MSG_ANNOUNCE) {
        guard->announcement = *message;
    }
}

static void hear_holdfast(struct guard *guard)
{
    struct message message;
    enum received received;
    while ((received = wire_receive(guard->holdfast, &message, MSG_DONTWAIT)) == RECEIVED_MESSAGE)
        obey(guard, &message);
    if (received == RECEIVED_NOTHING)
        return;
    hang_up(&guard->holdfast);
    if (!guard->plan.at) { /* there never was a job */
        if (guard->relay && kill(guard->relay, SIGKILL) == 0)
            waitpid(guard->relay, NULL, 0);
        _exit(0);
    }
    stop(guard, SCOPE_TREE, ENDED_UNWATCHED);
}

static void hear_outer(struct guard *guard)
{
    struct message message;
    enum received received = wire_receive(guard->outer, &message, MSG_DONTWAIT);
    if (received == RECEIVED_NOTHING)
        return;
    if (message.kind == MSG_TURN) {
        tell_turn(guard, message.value);
        return;
    }
    tell_turn(guard, ESTALE);
    guard->lease_end = received == RECEIVED_MESSAGE ? message.at : now_ms();
    if (received == RECEIVED_END)
        hang_up(&guard->outer);
    if (!guard->stopping) {
        stop(guard, SCOPE_TREE, ENDED_WITH_OUTER);
        guard->grace_end = NEVER;
    }
}

/* What a job leaves behind when it exits of its own accord was meant to stay. What it leaves when
 * it is killed or told to stop is the rest of its work. */
static void relay_ended(struct guard *guard, int status)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : RELAY_FAILED;
    guard->relay = 0;
    if (code == RELAY_JOB_EXITED)
        stop(guard, SCOPE_FOLLOWERS, ENDED_ITSELF);
    else if (code == RELAY_JOB_CUT_SHORT)
        stop(guard, SCOPE_TREE, ENDED_ITSELF);
    else
        stop(guard, SCOPE_TREE, code == RELAY_TOO_LATE ? ENDED_UNRENEWED : ENDED_UNWATCHED);
}

static void hear_relay(struct guard *guard)
{
    struct message message;
    enum received received = wire_receive(guard->to_relay, &message, MSG_DONTWAIT);
    if (received == RECEIVED_MESSAGE)
        stop(guard, SCOPE_TREE, ENDED_ITSELF);
    else if (received == RECEIVED_END)
        hang_up(&guard->to_relay);
}

static void reap(struct guard *guard)
{
    rearm_children(guard->children);
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == guard->relay)
            relay_ended(guard, status);
    guard->childless = pid < 0;
}

static bool is_over(const struct guard *guard)
{
    if (guard->stopping == SCOPE_FOLLOWERS)
        return followers_finished(&guard->followers);
    return guard->stopping && guard->childless;
}

/* Does what is due, and returns when to look again. */
static int64_t keep_time(struct guard *guard)
{
    int64_t now = now_ms();
    int64_t unrenewed_at = guard->lease_end - guard->plan.value;
    int64_t max_hold_at = guard->plan.at ? guard->plan.at : NEVER;
    if (now >= MIN(unrenewed_at, max_hold_at))
        stop(guard, SCOPE_TREE, now >= unrenewed_at ? ENDED_UNRENEWED : ENDED_AT_MAX_HOLD);
    if (!guard->stopping)
        return MIN(unrenewed_at, max_hold_at);
    if (now < kill_time(guard))
        return kill_time(guard);
    if (guard->to_relay >= 0) { /* the relay then kills too */
        hang_up(&guard->to_relay);
        tree_kill_last(guard->relay);
    }
    signal_scope(guard, SIGKILL);
    return now + tree_kill_pause_ms(now - kill_time(guard));
}

enum { HOLDFAST, OUTER, RELAY, CHILDREN, TIMER, INQUIRIES, FOLLOWERS };

/* The timer, unlike poll()'s own, counts a suspend. */
static void sleep_until(const struct guard *guard, int64_t time, struct pollfd *fds)
{
    const int ours[FOLLOWERS] = {
        [HOLDFAST] = guard->holdfast, [OUTER] = guard->outer, [RELAY] = guard->to_relay,
        [CHILDREN] = guard->children, [TIMER] = guard->timer, [INQUIRIES] = guard->inquiries};
    for (size_t i = 0; i < FOLLOWERS; i++)
        fds[i] = (struct pollfd){ours[i], POLLIN, 0};
    set_timer(guard->timer, time);
    poll(fds, FOLLOWERS + followers_to_poll(&guard->followers, fds + FOLLOWERS), -1);
}

static void watch(struct guard *guard)
{
    static struct pollfd fds[FOLLOWERS + FOLLOWERS_MAX + 1];
    for (int64_t next = NEVER;; next = keep_time(guard)) {
        sleep_until(guard, next, fds);
        if (guard->holdfast >= 0)
            hear_holdfast(guard);
        if (guard->outer >= 0)
            hear_outer(guard);
        if (guard->to_relay >= 0)
            hear_relay(guard);
        reap(guard);
        if (fds[INQUIRIES].revents)
            ancestors_answer(guard->inquiries, guard->announcement.text);
        static const int refusals[] = {[SCOPE_FOLLOWERS] = ECONNREFUSED, [SCOPE_TREE] = ESTALE};
        followers_update(&guard->followers, fds + FOLLOWERS, refusals[guard->stopping]);
        if (is_over(guard))
            return;
    }
}

/* False if holdfast ends without releasing the lock. That MSG_OVER was sent shows nothing, since a
 * process that was killed keeps its sockets for a moment. */
static bool await_release(const struct guard *guard, char **argv)
{
    /* What the job has left behind must not take this process for the guard of an outer run. */
    rename_process(argv, "hf-done");
    close(guard->inquiries);
    close(guard->followers.listener);
    struct message message;
    while (wire_receive(guard->holdfast, &message, 0) == RECEIVED_MESSAGE)
        if (message.kind == MSG_RELEASED)
            return true;
    return false;
}

static void stand_in_for_holdfast(const struct guard *guard, const struct launch *launch)
{
    if (*guard->plan.text)
        part_with_handle(launch, guard->store, guard->plan.text);
    if (guard->ending == ENDED_UNWATCHED)
        say(QUIET, "holdfast was killed, so its job was stopped");
}

static bool set_up(struct guard *guard, const struct launch *launch, int holdfast_for_relay)
{
    int ends[2];
    if (!tree_adopt_orphans() || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (guard->relay = fork()) < 0)
        return false;
    if (guard->relay == 0) {
        close(guard->holdfast);
        close(ends[1]);
        relay_main(launch, holdfast_for_relay, ends[0]);
    }
    close(ends[0]);
    guard->to_relay = ends[1];
    close(holdfast_for_relay);
    guard->inquiries = ancestors_listen(); /* anyone may have taken that address */
    /* holdfast continues a guard that was stopped, and so does its death. */
    return prctl(PR_SET_PDEATHSIG, SIGCONT) == 0 && setsid() >= 0 &&
           (guard->children = watch_children()) >= 0 &&
           (guard->timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)) >= 0 &&
           followers_listen(&guard->followers, launch->address) &&
           (!launch->store || (guard->store = strdup(launch->store)));
}

void guard_main(const struct launch *launch, int holdfast, int holdfast_for_relay)
{
    static struct guard guard;
    guard.holdfast = holdfast;
    guard.outer = -1;
    guard.lease_end = NEVER;
    int error = set_up(&guard, launch, holdfast_for_relay) ? 0 : errno;
    rename_process(launch->argv, GUARD_NAME); /* before there is a job to look for it */
    wire_send(holdfast,
              &(struct message){.kind = MSG_READY, .value = error, .sender = guard.relay});
    if (error)
        _exit(1);
    leave_streams_to_job();

    watch(&guard);
    struct message over = {.kind = MSG_OVER, .value = guard.ending};
    if (guard.outer >= 0)
        wire_send(guard.outer, &over);
    wire_send(guard.holdfast, &over);
    /* Without a plan, holdfast left before there was a job. */
    if (guard.plan.at && !await_release(&guard, launch->argv))
        stand_in_for_holdfast(&guard, launch);
    _exit(0);
}
