#include "job/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "signals.h"

union one_fd {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool wire_send_fd(int socket, const struct message *message, int fd)
{
    struct iovec body = {(void *)message,
                         offsetof(struct message, text) + strlen(message->text) + 1};
    union one_fd control = {.bytes = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);
    struct msghdr packet = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fd < 0 ? 0 : sizeof control};
    return sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool wire_send(int socket, const struct message *message)
{
    return wire_send_fd(socket, message, -1);
}

/* With no room for it, the kernel closes a descriptor that the message carries. */
static enum received receive(int socket, struct message *message, int flags, union one_fd *control)
{
    memset(message, 0, sizeof *message);
    struct iovec body = {message, offsetof(struct message, text) + sizeof message->text - 1};
    struct msghdr packet = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = control ? sizeof *control : 0};
    ssize_t size;
    /* A peer that left messages unread causes one ECONNRESET, ahead of those that it sent. */
    do
        size = recvmsg(socket, &packet, flags);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size > 0)
        return RECEIVED_MESSAGE;
    return size < 0 && errno == EAGAIN ? RECEIVED_NOTHING : RECEIVED_END;
}

enum received wire_receive(int socket, struct message *message, int flags)
{
    return receive(socket, message, flags, NULL);
}

enum received wire_receive_fd(int socket, struct message *message, int *fd)
{
    union one_fd control = {.bytes = {0}};
    enum received received = receive(socket, message, MSG_CMSG_CLOEXEC, &control);
    *fd = -1;
    if (control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, control.bytes + CMSG_LEN(0), sizeof *fd);
    return received;
}

int watch_children(void)
{
    sigset_t set = only_signal(SIGCHLD);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

void rearm_children(int fd)
{
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) > 0)
        continue;
}

void leave_streams_to_job(void)
{
    int nothing = open("/", O_PATH | O_CLOEXEC);
    if (nothing < 0)
        return;
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
}

void rename_process(char **argv, const char *name)
{
    prctl(PR_SET_NAME, name);
    size_t room = strlen(argv[0]) + 1;
    for (char **word = argv; *word; word++)
        explicit_bzero(*word, strlen(*word));
    snprintf(argv[0], room, "%s", name);
}
