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

bool wire_send(int socket, const struct message *message)
{
    size_t size = offsetof(struct message, text) + strlen(message->text) + 1;
    return send(socket, message, size, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

enum received wire_receive(int socket, struct message *message, int flags)
{
    memset(message, 0, sizeof *message);
    ssize_t size;
    /* A peer that left messages unread causes one ECONNRESET, ahead of those that it sent. */
    do
        size =
            recv(socket, message, offsetof(struct message, text) + sizeof message->text - 1, flags);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size > 0)
        return RECEIVED_MESSAGE;
    return size < 0 && errno == EAGAIN ? RECEIVED_NOTHING : RECEIVED_END;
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
