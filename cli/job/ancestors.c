#include "job/ancestors.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/address.h"
#include "job/process.h"
#include "job/tree.h"

enum { ADDRESS_SIZE = 48 };

/* Containers that share a network, and so these addresses, have the same pids. */
static const char *address_of(pid_t guard, char address[ADDRESS_SIZE])
{
    struct stat pids = {0};
    stat("/proc/self/ns/pid", &pids);
    snprintf(address, ADDRESS_SIZE, "%ju/%d", (uintmax_t)pids.st_ino, guard);
    return address;
}

static bool ask(pid_t guard, struct message *answer)
{
    char address[ADDRESS_SIZE];
    int fd = address_connect(address_of(guard, address));
    if (fd < 0)
        return false;
    bool answered = address_peer(fd) == guard && wire_receive(fd, answer, 0) == RECEIVED_MESSAGE;
    close(fd);
    return answered;
}

bool ancestors_next(struct ancestor *ancestor)
{
    struct process process;
    for (pid_t pid = ancestor->holdfast; pid > 1 && process_read(pid, &process);
         pid = process.parent) {
        if (strcmp(process.name, GUARD_NAME) == 0) {
            ancestor->holdfast = process.parent;
            ancestor->answered = ask(pid, &ancestor->answer);
            return true;
        }
    }
    return false;
}

int ancestors_listen(void)
{
    char address[ADDRESS_SIZE];
    return address_listen(address_of(getpid(), address));
}

void ancestors_answer(int listener, const char *variable)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct message message = {.kind = MSG_ANNOUNCE};
    snprintf(message.text, sizeof message.text, "%s", variable);
    if (tree_contains(getpid(), address_peer(fd)))
        wire_send(fd, &message);
    close(fd);
}
