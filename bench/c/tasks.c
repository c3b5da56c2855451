/* bench-tasks LIBRARY URL QUEUE THREADS: adds tasks to one queue and works them off, as
 * bench/README.md describes. */
#include <err.h>
#include <holdfast/task.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "task_queue.h"

struct own_queue {
    hf_client *client;
    const char *name;
};

static void *open_own(const char *url, const char *name)
{
    struct own_queue *queue = allocate(1, sizeof *queue);
    queue->name = name;
    must(hf_open(url, &queue->client));
    return queue;
}

static void add_own(void *handle, const char *value)
{
    struct own_queue *queue = handle;
    must(hf_task_add(queue->client, queue->name, value, VALUE_SIZE, NULL, NULL));
}

static int64_t work_own(void *handle)
{
    struct own_queue *queue = handle;
    hf_task *task;
    must(hf_task_take(queue->client, queue->name, HF_FOREVER, NULL, &task));
    int64_t serial = strtoll(task->data, NULL, 10);
    must(hf_task_finish(task->hold));
    hf_task_free(task);
    return serial;
}

static const struct task_queue holdfast = {"holdfast", true, open_own, add_own, work_own};

static struct {
    const struct task_queue *queue;
    void **handles; /* by thread */
    int threads;
    _Atomic int64_t to_add, to_work;
    _Atomic int64_t serial;
    _Atomic int64_t balance; /* the sum of the serials added, less the sum of those finished */
    sem_t finished;
} run;

static void add_one(int thread)
{
    char value[VALUE_SIZE + 1];
    int64_t serial = ++run.serial;
    snprintf(value, sizeof value, "%-*" PRId64, VALUE_SIZE, serial);
    run.queue->add(run.handles[thread], value);
    run.balance += serial;
}

static void add_tasks(int thread, void *arg)
{
    (void)arg;
    while (run.to_add-- > 0)
        add_one(thread);
}

static void work_tasks(int thread, void *arg)
{
    (void)arg;
    while (run.to_work-- > 0)
        run.balance -= run.queue->work(run.handles[thread]);
}

/* Thread 0 adds each task once the others have had time to fall idle. */
static void trickle(int thread, void *arg)
{
    (void)arg;
    while (thread == 0 && run.to_add-- > 0) {
        sleep_ns(2 * MILLISECOND);
        add_one(thread);
        sem_wait(&run.finished);
    }
    while (thread > 0 && run.to_work-- > 0) {
        run.balance -= run.queue->work(run.handles[thread]);
        sem_post(&run.finished);
    }
}

static void print_ready(const struct own_queue *queue)
{
    int64_t counts[HF_TASK_STATES];
    must(hf_task_count(queue->client, queue->name, counts));
    printf("ready=%" PRId64 "\n", counts[HF_TASK_READY]);
}

static void answer(char *request)
{
    const char *verb = strsep(&request, " \n");
    if (strcmp(verb, "count") == 0 && run.queue == &holdfast) {
        print_ready(run.handles[0]);
        return;
    }
    run.to_add = run.to_work = number(strsep(&request, "\n"));
    int64_t start = now_ns();
    if (strcmp(verb, "add") == 0)
        run_threads(run.threads, add_tasks, NULL);
    else if (strcmp(verb, "work") == 0)
        run_threads(run.threads, work_tasks, NULL);
    else if (strcmp(verb, "trickle") == 0 && run.threads > 1)
        run_threads(run.threads, trickle, NULL);
    else
        errx(1, "cannot %s", verb);
    printf("elapsed_ns=%" PRId64 " balance=%" PRId64 "\n", now_ns() - start, (int64_t)run.balance);
}

int main(int argc, char **argv)
{
    const struct task_queue *queues[] = {&holdfast, &streams_floor, &skip_locked_floor};
    for (size_t i = 0; argc == 5 && i < sizeof queues / sizeof queues[0]; i++)
        if (strcmp(queues[i]->name, argv[1]) == 0)
            run.queue = queues[i];
    if (!run.queue)
        errx(64, "usage: bench-tasks holdfast|streams|skip-locked URL QUEUE THREADS");

    run.threads = (int)number(argv[4]);
    run.handles = (void **)allocate((size_t)run.threads, sizeof(void *));
    for (int i = 0; i < run.threads; i++) {
        bool is_open = i > 0 && run.queue->is_shared;
        run.handles[i] = is_open ? run.handles[0] : run.queue->open(argv[2], argv[3]);
    }
    sem_init(&run.finished, 0, 0);
    for (char line[256]; fgets(line, sizeof line, stdin); fflush(stdout))
        answer(line);
    return 0;
}
