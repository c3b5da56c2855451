#include "job.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "task_calls.h"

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

void job_work_on_task(const char *queue, int64_t length)
{
    static char value[1 << 16]; /* more than any producer adds */
    struct turn turn = {.options = HF_LOCK_OPTIONS_INIT};
    const char *id = getenv("HOLDFAST_TASK_ID");
    const char *attempt = getenv("HOLDFAST_ATTEMPT");
    const char *token = getenv("HOLDFAST_TOKEN");
    if (!id || !attempt || !token)
        die("a task's job needs HOLDFAST_TASK_ID, HOLDFAST_ATTEMPT and HOLDFAST_TOKEN");
    size_t size = fread(value, 1, sizeof value, stdin);
    snprintf(turn.name, sizeof turn.name, "%s#%s", queue, id);
    turn.token = strtoll(token, NULL, 10);
    unsigned seed = (unsigned)turn.token;
    if (rand_r(&seed) % 4 == 0)
        slip_away();
    snprintf(turn.facts, sizeof turn.facts, "value=%" PRIx64 " attempt=%s ", digest(value, size),
             attempt);
    note(&turn, "job", HF_OK, now(), 0);
    *turn.facts = '\0';

    for (int64_t end = now() + length * (rand_r(&seed) % 100) / 100; now() < end;) {
        note(&turn, "alive", HF_OK, now(), 0);
        sleep_for(20 * MS);
    }
    bool fails = length > 0 && rand_r(&seed) % 5 == 0;
    leave_task(&turn, fails ? FAIL : FINISH);
    _exit(fails);
}
