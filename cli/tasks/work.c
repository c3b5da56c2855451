/* holdfast task work. spawner.h shows its processes. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client.h"
#include "job/launch.h"
#include "job/reaper.h"
#include "job/terms.h"
#include "report.h"
#include "signals.h"
#include "tasks/commands.h"
#include "tasks/delivery.h"
#include "waiting.h"

enum { DEFAULT_ATTEMPTS = 5 };

/* One of --jobs. */
static void *take_tasks(void *arg)
{
    struct worker *worker = arg;
    hf_status result;
    hf_task *task;
    while ((result = hf_task_take(worker->client, worker->queue, HF_FOREVER, &worker->options,
                                  &task)) == HF_OK) {
        note_store_is_back();
        deliver(worker, task);
        hf_task_free(task);
    }
    if (result == HF_NOT_FOUND) /* drained */
        hf_cancel_fire(worker->stopping.cancel);
    else if (result != HF_CANCELLED && stop_with(exit_status_of(result)))
        report(result);
    eventfd_write(worker->ended, 1);
    return NULL;
}

/* Returns how many have started. */
static size_t start_threads(struct worker *worker, pthread_t *threads, size_t wanted)
{
    sigset_t mask;
    block_signals(NULL, &mask);
    size_t count = 0;
    int error = 0;
    while (count < wanted && !(error = pthread_create(&threads[count], NULL, take_tasks, worker)))
        count++;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error && stop_with(EX_OSERR))
        say(QUIET, "cannot start %zu jobs: %s", wanted, strerror(error));
    return count;
}

static void await_threads(const struct worker *worker, const pthread_t *threads, size_t count)
{
    enum { ENDED, SIGNALS, SPAWNER, COUNT };
    struct pollfd fds[COUNT] = {{worker->ended, POLLIN, 0},
                                {worker->stopping.signals, POLLIN, 0},
                                {worker->spawner.socket, POLLIN, 0}};
    for (eventfd_t left = count, ended; left > 0;) {
        if (poll(fds, COUNT, -1) < 0)
            continue;
        is_stopping();
        if (fds[ENDED].revents && eventfd_read(worker->ended, &ended) == 0)
            left -= ended;
        if (fds[SPAWNER].revents && stop_with(EX_OSERR))
            say(QUIET, "cannot start any more jobs: the process hf-spawn has ended");
        if (fds[SPAWNER].revents)
            fds[SPAWNER].fd = -1;
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static int work(struct worker *worker)
{
    const struct args *args = worker->args;
    int status = terms_choose(&(struct terms){0}, args, client_info(worker->client).lease_ms);
    if (status != 0)
        return status;
    worker->ended = eventfd(0, EFD_CLOEXEC);
    if (worker->ended < 0)
        return fail(EX_OSERR, "cannot start the jobs: %m");

    static char label[HF_NAME_MAX + 1];
    launch_label(&worker->launch, label);
    worker->options.label = given(args, OPT_LABEL) ? args->text[OPT_LABEL] : label;
    worker->options.attempts = number_or(args, OPT_ATTEMPTS, DEFAULT_ATTEMPTS);
    worker->options.retry_delay_ms = args->number[OPT_RETRY_DELAY];
    worker->options.drain = given(args, OPT_DRAIN);
    worker->options.cancel = worker->stopping.cancel;

    pthread_t threads[JOBS_MAX];
    size_t count = start_threads(worker, threads, (size_t)number_or(args, OPT_JOBS, 1));
    await_threads(worker, threads, count);
    close(worker->ended);
    return 0;
}

int task_work_command(const struct args *args, hf_client *unopened)
{
    struct worker worker = {.args = args,
                            .queue = args->operands[0],
                            .client = unopened,
                            .options = HF_TASK_OPTIONS_INIT,
                            .launch.leaves_nothing = true};
    int status = launch_describe(&worker.launch, args);
    if (status == 0)
        status = spawner_start(&worker.spawner, &worker.launch);
    if (status != 0)
        return status;
    reaper_start(worker.spawner.pid);
    signal(SIGPIPE, SIG_IGN); /* a log that nobody reads is no reason to drop the running tasks */

    status = stopping_start(&worker.stopping);
    if (status == 0) {
        status = report(client_open(args, &worker.client));
        if (status == 0)
            status = work(&worker);
        hf_close(worker.client);
        stop_with(status);
        status = stopping_end();
    }
    spawner_stop(&worker.spawner);
    return status;
}
