#include "tasks/spawner.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job/reaper.h"
#include "job/tree.h"
#include "report.h"
#include "signals.h"
#include "tasks/keeper.h"

/* Copies what the launch has of the command line, which a new name overwrites. */
static bool copy_words(struct launch *launch)
{
    size_t count = 0;
    while (launch->command[count])
        count++;
    char **words = launch->command;
    launch->command = (char **)calloc(count + 1, sizeof *words);
    for (size_t i = 0; launch->command && i < count; i++)
        if (!(launch->command[i] = strdup(words[i])))
            return false;
    return launch->command && (!launch->store || (launch->store = strdup(launch->store)));
}

/* False once the worker has ended. */
static bool serve(const struct launch *launch, int worker, int children)
{
    struct message message;
    int socket;
    if (wire_receive_fd(worker, &message, &socket) == RECEIVED_END)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        close(worker);
        close(children);
        keeper_main(launch, socket);
    }
    if (pid < 0) {
        int status = fail(EX_OSERR, "cannot start the job's guard: %m");
        wire_send(socket, &(struct message){.kind = MSG_READY, .value = status});
    }
    close(socket);
    return true;
}

static _Noreturn void spawner_main(struct launch launch, int worker)
{
    int children = watch_children();
    if (children < 0 || !copy_words(&launch))
        _exit(fail(EX_OSERR, "cannot start the job's guard: %m"));
    rename_process(launch.argv, "hf-spawn");
    struct pollfd fds[] = {{worker, POLLIN, 0}, {children, POLLIN, 0}};
    do {
        poll(fds, 2, -1);
        rearm_children(children);
        /* A stopped hf-task would never report, and its delivery would be renewed for ever. */
        for (pid_t stopped; (stopped = tree_reap());)
            kill(stopped, SIGCONT);
    } while (!fds[0].revents || serve(&launch, worker, children));
    while (wait(NULL) > 0)
        continue;
    _exit(0);
}

int spawner_start(struct spawner *spawner, const struct launch *launch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(EX_OSERR, "cannot start the job's guard: %m");
    signal(SIGCHLD, SIG_DFL);
    sigset_t mask;
    block_signals(NULL, &mask); /* for good in the child: a service manager signals every process */
    spawner->pid = fork();
    if (spawner->pid == 0) {
        close(ends[0]);
        spawner_main(*launch, ends[1]);
    }
    int status = spawner->pid < 0 ? fail(EX_OSERR, "cannot start the job's guard: %m") : 0;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    spawner->socket = ends[0];
    return status;
}

int spawner_ask(const struct spawner *spawner)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    bool sent;
    while (!(sent = wire_send_fd(spawner->socket, &(struct message){.kind = MSG_KEEP}, ends[1])) &&
           errno == EAGAIN)
        poll(&(struct pollfd){spawner->socket, POLLOUT, 0}, 1, -1);
    close(ends[1]);
    if (sent)
        return ends[0];
    close(ends[0]);
    return -1;
}

void spawner_stop(const struct spawner *spawner)
{
    close(spawner->socket);
    await_child(spawner->pid);
}
