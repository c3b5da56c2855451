#include "job/reaper.h"

#include <errno.h>
#include <sys/wait.h>

#include "job/tree.h"
#include "signals.h"

static volatile sig_atomic_t guard_pid;

void reap_children(void)
{
    for (pid_t stopped; (stopped = tree_reap());)
        if (stopped == guard_pid)
            kill(stopped, SIGCONT);
}

static void on_child(int signal)
{
    (void)signal;
    int saved = errno;
    reap_children();
    errno = saved;
}

void reaper_start(pid_t guard)
{
    guard_pid = guard;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child, .sa_flags = SA_RESTART}, NULL);
    reap_children();
    sigset_t set = only_signal(SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void await_child(pid_t child)
{
    for (int status; waitpid(child, &status, WUNTRACED) > 0 && WIFSTOPPED(status);)
        kill(child, SIGCONT);
}
