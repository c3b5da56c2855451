/* jobs_libuv MILLISECONDS NAME...: does a job of that length for each NAME, under the lock of that
 * name, all at once on one libuv loop. A job whose lock is lost stops. SIGTERM cancels the jobs
 * that have not begun. It uses the configured store, and exits 0 if every job was done. */
#include <holdfast/async.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

struct job {
    const char *name;
    hf_hold hold;
    uv_timer_t work; /* stands for real work, such as a request to another service */
};

static hf_client *client;
static hf_events *events;
static uint64_t work_ms;
static int unfinished;
static int failed;

static void close_handle(uv_handle_t *handle, void *arg)
{
    (void)arg;
    uv_close(handle, NULL);
}

static void finish(const struct job *job, hf_status status, const char *message)
{
    printf("%s: %s\n", job->name, status == HF_OK ? "done" : message);
    failed += status != HF_OK;
    if (--unfinished == 0)
        uv_walk(uv_default_loop(), close_handle, NULL);
}

static void end_work(uv_timer_t *work)
{
    struct job *job = work->data;
    uv_timer_stop(work);
    hf_status status = hf_unlock_start(events, job->hold, job);
    if (status != HF_OK)
        finish(job, status, hf_last_error());
}

static void on_events(uv_poll_t *watcher, int error, int ready)
{
    (void)watcher, (void)error, (void)ready;
    for (const hf_event *event; (event = hf_events_next(events));) {
        struct job *job = event->tag;
        if (event->kind == HF_EVENT_LOCK && event->status == HF_OK) {
            job->hold = event->hold;
            printf("%s: begun with token %" PRId64 "\n", job->name, hf_token(job->hold));
            uv_timer_start(&job->work, end_work, work_ms, 0);
        } else if (event->kind == HF_EVENT_LOST) {
            end_work(&job->work); /* the unlock's event will say HF_LOST */
        } else {
            finish(job, event->status, event->message);
        }
    }
}

static void on_term(uv_signal_t *watcher, int number)
{
    (void)watcher, (void)number;
    hf_shutdown(client);
}

static void run_jobs(struct job *jobs, char **names, int count)
{
    uv_loop_t *loop = uv_default_loop();
    uv_poll_t ready;
    uv_poll_init(loop, &ready, hf_events_fd(events));
    uv_poll_start(&ready, UV_READABLE, on_events);
    uv_signal_t term;
    uv_signal_init(loop, &term);
    uv_signal_start(&term, on_term, SIGTERM);

    unfinished = count;
    for (int i = 0; i < count; i++) {
        jobs[i].name = names[i];
        uv_timer_init(loop, &jobs[i].work);
        jobs[i].work.data = &jobs[i];
        hf_status status = hf_lock_start(events, names[i], HF_FOREVER, NULL, &jobs[i], NULL);
        if (status != HF_OK)
            finish(&jobs[i], status, hf_last_error());
    }
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    if (argc > 2)
        work_ms = strtoull(argv[1], &end, 10);
    if (!end || end == argv[1] || *end) {
        fputs("usage: jobs_libuv MILLISECONDS NAME...\n", stderr);
        return 64;
    }
    setlinebuf(stdout);
    struct job *jobs = calloc((size_t)argc - 2, sizeof *jobs);
    if (jobs && hf_open(NULL, &client) == HF_OK && hf_events_new(client, &events) == HF_OK) {
        run_jobs(jobs, argv + 2, argc - 2);
    } else {
        fprintf(stderr, "jobs_libuv: %s\n", jobs ? hf_last_error() : "out of memory");
        failed = 1;
    }
    hf_events_free(events);
    hf_close(client);
    free(jobs);
    return failed > 0;
}
