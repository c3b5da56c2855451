#include "job/followers.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "job/tree.h"
#include "job/wire.h"

/* An abstract address, which leaves no file behind. Returns its size. */
static socklen_t locate(struct sockaddr_un *place, const char *address)
{
    *place = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(place->sun_path + 1, sizeof place->sun_path - 1, "holdfast/%.32s", address);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

bool followers_listen(struct followers *followers, const char *address)
{
    struct sockaddr_un place;
    socklen_t size = locate(&place, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    followers->listener = fd;
    return fd >= 0 && bind(fd, (struct sockaddr *)&place, size) == 0 && listen(fd, SOMAXCONN) == 0;
}

size_t followers_to_poll(const struct followers *followers, struct pollfd *fds)
{
    fds[0] = (struct pollfd){followers->listener, POLLIN, 0};
    for (size_t i = 0; i < followers->count; i++)
        fds[1 + i] = (struct pollfd){followers->sockets[i], POLLIN, 0};
    return 1 + followers->count;
}

static void answer(struct followers *followers, int fd, int refusal)
{
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (!tree_contains(getpid(), peer.pid))
        refusal = ECONNREFUSED;
    else if (!refusal && followers->count == FOLLOWERS_MAX)
        refusal = EMFILE;
    if (!wire_send(fd, &(struct message){.kind = MSG_READY, .value = refusal}) || refusal) {
        close(fd);
        return;
    }
    followers->sockets[followers->count] = fd;
    followers->pids[followers->count++] = peer.pid;
}

void followers_update(struct followers *followers, int refusal)
{
    for (size_t i = followers->count; i-- > 0;) {
        struct message message;
        if (wire_receive(followers->sockets[i], &message, MSG_DONTWAIT) != RECEIVED_END)
            continue;
        close(followers->sockets[i]);
        followers->count--;
        followers->sockets[i] = followers->sockets[followers->count];
        followers->pids[i] = followers->pids[followers->count];
    }
    /* One at a time, so that a crowd of them cannot keep the guard from its deadline. */
    int fd = accept4(followers->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        answer(followers, fd, refusal);
}

void followers_warn(const struct followers *followers, int64_t kill_at)
{
    for (size_t i = 0; i < followers->count; i++)
        wire_send(followers->sockets[i], &(struct message){.kind = MSG_STOPPING, .at = kill_at});
}

int follow(const char *address)
{
    struct sockaddr_un place;
    socklen_t size = locate(&place, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    struct message message;
    bool answered = connect(fd, (struct sockaddr *)&place, size) == 0 &&
                    wire_receive(fd, &message, 0) == RECEIVED_MESSAGE;
    if (answered && message.value == 0)
        return fd;
    close(fd);
    errno = answered ? message.value : ECONNREFUSED;
    return -1;
}
