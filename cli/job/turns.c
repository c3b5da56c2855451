#include "job/turns.h"

#include <errno.h>
#include <unistd.h>

#include "job/process.h"
#include "job/wire.h"

static bool is_waiting(const struct follower *follower)
{
    return follower->turn == TURN_ASKED || follower->turn == TURN_QUEUED;
}

static bool is_inside(const struct follower *follower, const struct follower *outer)
{
    while (follower && follower != outer)
        follower = follower->outer;
    return follower != NULL;
}

/* A nested guard is a subreaper, so it stays an ancestor of all that its job starts. */
static struct follower *find_outer(struct follower *first, pid_t pid)
{
    struct process process;
    for (pid_t self = getpid(); pid != self && process_read(pid, &process);) {
        pid = process.parent;
        for (struct follower *other = first; other; other = other->next)
            if (other->pid == pid && other->turn == TURN_TAKEN)
                return other;
    }
    return NULL;
}

void turns_ask(struct follower *first, struct follower *follower, bool shared)
{
    follower->outer = find_outer(first, follower->pid);
    follower->turn = TURN_ASKED;
    follower->shared = shared;
}

void turns_leave(struct follower *first, const struct follower *follower)
{
    for (struct follower *other = first; other; other = other->next)
        if (other->outer == follower)
            other->outer = follower->outer;
}

/* Two shared runs, each with an exclusive one inside, would wait for each other for ever. So while
 * a run inside a shared one waits, that one does not hold up those inside its siblings. */
static bool gives_way(const struct follower *running, const struct follower *waiter)
{
    return running->shared && running->waits_inside && waiter->outer &&
           !is_inside(running, waiter->outer);
}

static bool must_wait(const struct follower *first, const struct follower *waiter)
{
    bool ahead = true;
    for (const struct follower *other = first; other; other = other->next) {
        ahead = ahead && other != waiter;
        if (other->shared && waiter->shared)
            continue;
        if (ahead && is_waiting(other) && other->outer == waiter->outer)
            return true;
        if (other->turn == TURN_TAKEN && !is_inside(waiter, other) && !gives_way(other, waiter))
            return true;
    }
    return false;
}

static void mark_waits_inside(struct follower *first)
{
    for (struct follower *follower = first; follower; follower = follower->next)
        follower->waits_inside = false;
    for (const struct follower *waiter = first; waiter; waiter = waiter->next)
        for (struct follower *outer = waiter->outer; outer && is_waiting(waiter);
             outer = outer->outer)
            outer->waits_inside = true;
}

void turns_grant(struct follower *first)
{
    mark_waits_inside(first);
    for (struct follower *waiter = first; waiter; waiter = waiter->next) {
        if (!is_waiting(waiter))
            continue;
        enum turn turn = must_wait(first, waiter) ? TURN_QUEUED : TURN_TAKEN;
        struct message message = {.kind = MSG_TURN, .value = turn == TURN_TAKEN ? 0 : EBUSY};
        if (turn != waiter->turn && wire_send(waiter->socket, &message))
            waiter->turn = turn;
    }
}
