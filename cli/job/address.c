#include "job/address.h"

#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Returns the size. */
static socklen_t locate(struct sockaddr_un *place, const char *address)
{
    *place = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(place->sun_path + 1, sizeof place->sun_path - 1, "holdfast/%.48s", address);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

int address_listen(const char *address)
{
    struct sockaddr_un place;
    socklen_t size = locate(&place, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (bind(fd, (struct sockaddr *)&place, size) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    close(fd);
    return -1;
}

int address_connect(const char *address)
{
    struct sockaddr_un place;
    socklen_t size = locate(&place, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&place, size) == 0)
        return fd;
    close(fd);
    return -1;
}

pid_t address_peer(int socket)
{
    struct ucred peer = {0};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}
