#include "job.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* A job cannot ask whether it holds the lock, so every moment at which it runs counts as held. */
static void *show_life(void *turn)
{
    for (;;) {
        note(turn, "alive", HF_OK, now(), 0);
        sleep_for(10 * MS);
    }
    return NULL;
}

static void slip_away(void)
{
    pid_t child = fork();
    if (child < 0)
        die("fork");
    if (child > 0) {
        int status;
        _exit(waitpid(child, &status, 0) == child && status == 0 ? 0 : 128 + SIGKILL);
    }
    setsid();
    signal(SIGTERM, SIG_IGN);
}

void job_run(const char *url, const char *mode, int64_t length, bool stubborn)
{
    static struct turn turn = {.options = HF_LOCK_OPTIONS_INIT};
    const char *name = getenv("HOLDFAST_NAME");
    const char *token = getenv("HOLDFAST_TOKEN");
    if (!name || !token)
        die("a job needs HOLDFAST_NAME and HOLDFAST_TOKEN");
    signal(SIGUSR1, SIG_IGN);
    if (stubborn)
        slip_away();
    snprintf(turn.name, sizeof turn.name, "%s", name);
    turn.token = strtoll(token, NULL, 10);
    set_mode(&turn, mode);
    note(&turn, "job", HF_OK, now(), 0);
    puts("started");
    fflush(stdout);

    pthread_t thread;
    if (pthread_create(&thread, NULL, show_life, &turn) != 0 || hf_open(url, &turn.client) != HF_OK)
        die("cannot start the job");
    bool exclusive = turn.options.mode == HF_EXCLUSIVE;
    if (exclusive)
        read_record(&turn);
    sleep_for(length);
    if (exclusive)
        write_record(&turn);
    _exit(0);
}
