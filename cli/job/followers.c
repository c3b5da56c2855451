#include "job/followers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "job/address.h"
#include "job/tree.h"
#include "job/turns.h"
#include "job/wire.h"

#define GIVES_TURNS "turns"

enum { OWN_FILES = 64 }; /* descriptors that the guard keeps for stopping its job */

bool followers_listen(struct followers *followers, const char *address)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    followers->room = MIN(FOLLOWERS_MAX, files.rlim_max - MIN(OWN_FILES, files.rlim_max / 2));
    followers->listener = address_listen(address);
    return followers->listener >= 0;
}

size_t followers_to_poll(const struct followers *followers, struct pollfd *fds)
{
    size_t count = 0;
    fds[count++] = (struct pollfd){followers->listener, POLLIN, 0};
    for (const struct follower *follower = followers->first; follower; follower = follower->next)
        fds[count++] = (struct pollfd){follower->socket, POLLIN, 0};
    return count;
}

/* One at a time, so that a crowd of them cannot keep the guard from its deadline. */
static void admit(struct followers *followers, struct follower **end, int refusal)
{
    int fd = accept4(followers->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    pid_t pid = address_peer(fd);
    struct follower *follower = malloc(sizeof *follower);
    if (!tree_contains(getpid(), pid))
        refusal = ECONNREFUSED;
    else if (!refusal && (!follower || followers->room == 0))
        refusal = follower ? EMFILE : ENOMEM;
    struct message answer = {.kind = MSG_READY, .value = refusal, .text = GIVES_TURNS};
    if (!wire_send(fd, &answer) || refusal) {
        free(follower);
        close(fd);
        return;
    }
    *follower = (struct follower){.socket = fd, .pid = pid};
    *end = follower;
    followers->room--;
}

/* False once it has ended. */
static bool hear(const struct followers *followers, struct follower *follower)
{
    struct message message;
    enum received received;
    while ((received = wire_receive(follower->socket, &message, MSG_DONTWAIT)) ==
           RECEIVED_MESSAGE) {
        if (message.kind == MSG_ASK_TURN)
            turns_ask(followers->first, follower, message.value == HF_SHARED);
        else if (message.kind == MSG_OVER)
            follower->finished = true;
    }
    return received != RECEIVED_END;
}

void followers_update(struct followers *followers, const struct pollfd *fds, int refusal)
{
    struct follower **link = &followers->first;
    for (const struct pollfd *polled = fds + 1; *link; polled++) {
        struct follower *follower = *link;
        if (!polled->revents || hear(followers, follower)) {
            link = &follower->next;
            continue;
        }
        turns_leave(followers->first, follower);
        *link = follower->next;
        close(follower->socket);
        free(follower);
        followers->room++;
    }
    if (fds[0].revents)
        admit(followers, link, refusal);
    if (!refusal)
        turns_grant(followers->first);
}

bool followers_finished(const struct followers *followers)
{
    const struct follower *follower = followers->first;
    while (follower && follower->finished)
        follower = follower->next;
    return !follower;
}

void followers_warn(const struct followers *followers, int64_t kill_at)
{
    for (const struct follower *follower = followers->first; follower; follower = follower->next)
        wire_send(follower->socket, &(struct message){.kind = MSG_STOPPING, .at = kill_at});
}

void followers_signal(const struct followers *followers, int signal)
{
    static pid_t guards[FOLLOWERS_MAX];
    size_t count = 0;
    /* A socket outlasts a guard that was killed, whose pid may have gone to a stranger. */
    for (const struct follower *follower = followers->first; follower; follower = follower->next)
        if (!follower->finished && tree_contains(getpid(), follower->pid))
            guards[count++] = follower->pid;
    tree_signal(guards, count, signal);
}

int follow(const char *address, bool *gives_turns)
{
    int fd = address_connect(address);
    if (fd < 0)
        return -1;
    struct message message;
    bool answered = wire_receive(fd, &message, 0) == RECEIVED_MESSAGE;
    *gives_turns = strcmp(message.text, GIVES_TURNS) == 0;
    if (answered && message.value == 0)
        return fd;
    close(fd);
    errno = answered ? message.value : ECONNREFUSED;
    return -1;
}
