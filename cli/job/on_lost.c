#include "job/on_lost.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report.h"
#include "signals.h"

#define NAME_IS "HOLDFAST_NAME="
#define TOKEN_IS "HOLDFAST_TOKEN="

int on_lost_prepare(struct on_lost *on_lost, const struct args *args)
{
    *on_lost = (struct on_lost){.text = args->text[OPT_ON_LOST]};
    if (on_lost->text && (on_lost->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0)
        return fail(EX_OSERR, "cannot keep stdout for --on-lost: %m");
    return 0;
}

/* A copy, since the library's threads may be reading the environment. NULL if memory ran out. */
static char **environment_with(char *name, char *token)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = (char **)calloc(count + 3, sizeof *variables);
    if (!variables)
        return NULL;
    char **next = variables;
    *next++ = name;
    *next++ = token;
    for (char **old = environ; *old; old++)
        if (strncmp(*old, NAME_IS, strlen(NAME_IS)) != 0 &&
            strncmp(*old, TOKEN_IS, strlen(TOKEN_IS)) != 0)
            *next++ = *old;
    return variables;
}

/* Returns 0, or an errno. */
static int spawn(struct on_lost *on_lost, const struct launch *launch, char **variables)
{
    char *words[] = {"/bin/sh", "-c", "--", (char *)on_lost->text, NULL};
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&streams);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &launch->mask);
    sigset_t hangup = only_signal(SIGHUP);
    if (launch->hup_reloads) /* for which holdfast ignores it */
        posix_spawnattr_setsigdefault(&attributes, &hangup);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn_file_actions_adddup2(&streams, on_lost->output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn(&on_lost->pid, *words, &streams, &attributes, words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    return error;
}

void on_lost_start(struct on_lost *on_lost, const struct launch *launch, const char *name,
                   int64_t token)
{
    if (!on_lost->text)
        return;
    char name_is[sizeof NAME_IS + HF_NAME_MAX];
    char token_is[sizeof TOKEN_IS + 20];
    snprintf(name_is, sizeof name_is, NAME_IS "%s", name);
    snprintf(token_is, sizeof token_is, TOKEN_IS "%" PRId64, token);
    char **variables = environment_with(name_is, token_is);
    int error = variables ? spawn(on_lost, launch, variables) : ENOMEM;
    free((void *)variables);
    on_lost->text = NULL;
    if (error)
        say(QUIET, "cannot run the --on-lost command: %s", strerror(error));
}

void on_lost_await(const struct on_lost *on_lost)
{
    if (!on_lost->pid)
        return;
    sigset_t awaited = only_signal(SIGCHLD);
    for (int signal = 1; signal < NSIG; signal++)
        if (asks_to_stop(signal) && !is_ignored(signal)) /* as a HUP is with --hup-reloads */
            sigaddset(&awaited, signal);
    /* The terminal stops this process along with the command. */
    sigset_t stops = only_signal(SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);

    int status = 0;
    while (waitpid(on_lost->pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        int signal = sigwaitinfo(&awaited, &info);
        /* What the terminal sends has reached the command already. */
        if (asks_to_stop(signal) && info.si_code != SI_KERNEL)
            kill(on_lost->pid, signal);
    }
    if (WIFSIGNALED(status))
        say(QUIET, "the --on-lost command was killed by signal %d", WTERMSIG(status));
    else if (status != 0)
        say(QUIET, "the --on-lost command exited %d", WEXITSTATUS(status));
}
