#include "tasks/delivery.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock.h"
#include "job/job.h"
#include "report.h"
#include "tasks/verdict.h"

struct delivery {
    struct worker *worker;
    const hf_task *task;
    struct terms terms;
    int keeper; /* the socket to hf-task, or -1 */
    int lost;
    int64_t kill_at;
    bool started; /* or may have */
    bool halted;
    struct outcome outcome;
};

/* A file and not a pipe, so that nothing depends on whether the job reads it. */
static bool send_value(const struct delivery *delivery)
{
    const hf_task *task = delivery->task;
    int file = memfd_create("holdfast-task", MFD_CLOEXEC);
    if (file < 0)
        return false;
    size_t written = 0;
    for (ssize_t size = 1; size > 0 && written<task->size; written += size> 0 ? size : 0)
        size =
            pwrite(file, (const char *)task->data + written, task->size - written, (off_t)written);
    bool sent = written == task->size &&
                wire_send_fd(delivery->keeper, &(struct message){.kind = MSG_KEEP}, file);
    close(file);
    return sent;
}

static bool send_text(const struct delivery *delivery, const char *name, const char *value)
{
    struct message message = {.kind = MSG_SETENV};
    snprintf(message.text, sizeof message.text, "%s=%s", name, value);
    return wire_send(delivery->keeper, &message);
}

static bool send_number(const struct delivery *delivery, const char *name, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return send_text(delivery, name, text);
}

/* Returns 0, or reports the failure and returns the exit status. */
static int hand_over(struct delivery *delivery)
{
    const hf_task *task = delivery->task;
    struct message plan;
    int status = terms_plan(&delivery->terms, &plan, &delivery->lost);
    if (status != 0)
        return status;
    delivery->keeper = spawner_ask(&delivery->worker->spawner);
    if (delivery->keeper >= 0 && send_value(delivery) &&
        send_text(delivery, "HOLDFAST_NAME", delivery->worker->queue) &&
        send_text(delivery, "HOLDFAST_TASK_ID", task->id) &&
        send_number(delivery, "HOLDFAST_ATTEMPT", task->attempt) &&
        send_number(delivery, "HOLDFAST_TOKEN", hf_token(task->hold)) &&
        terms_send(&delivery->terms, delivery->keeper, &delivery->kill_at) &&
        wire_send(delivery->keeper, &plan))
        return 0;
    if (errno == EPIPE && delivery->keeper >= 0) /* watch() hears why */
        return 0;
    return fail(EX_OSERR, "cannot start the job for the task '%s': %m", task->id);
}

/* False once the job is over, or will never start. */
static bool hear_keeper(struct delivery *delivery)
{
    struct message message;
    enum received received;
    while ((received = wire_receive(delivery->keeper, &message, MSG_DONTWAIT)) ==
           RECEIVED_MESSAGE) {
        if (message.kind == MSG_READY) {
            delivery->started = message.value == 0;
            if (!delivery->started) {
                stop_with(message.value);
                return false;
            }
        } else if (message.kind == MSG_CANNOT_RUN) {
            delivery->outcome.error = message.value;
        } else if (message.kind == MSG_STATUS) {
            delivery->outcome.status = message.value;
        } else if (message.kind == MSG_OVER) {
            delivery->outcome.ending = message.value;
            return false;
        }
    }
    if (received == RECEIVED_END && !delivery->started && stop_with(EX_OSERR))
        say(QUIET, "cannot start the job's guard: its process has ended");
    return received != RECEIVED_END;
}

/* The guard stops a job in the same way whether its hold is lost or given up. */
static bool send_news(struct delivery *delivery)
{
    if (!delivery->halted || delivery->kill_at == 0)
        return terms_send(&delivery->terms, delivery->keeper, &delivery->kill_at);
    if (!wire_send(delivery->keeper, &(struct message){.kind = MSG_LOST}))
        return false;
    delivery->kill_at = 0;
    return true;
}

static void watch(struct delivery *delivery)
{
    enum { KEEPER, LOST, HALT, COUNT };
    struct pollfd fds[COUNT] = {{delivery->keeper, POLLIN, 0},
                                {delivery->lost, POLLIN, 0},
                                {delivery->worker->stopping.halt, POLLIN, 0}};
    do {
        fds[KEEPER].events = send_news(delivery) ? POLLIN : POLLIN | POLLOUT;
        if (poll(fds, COUNT, terms_nap_ms(&delivery->terms, delivery->kill_at)) < 0)
            continue;
        if (fds[LOST].revents)
            fds[LOST].fd = -1;
        if (fds[HALT].revents) {
            fds[HALT].fd = -1;
            delivery->halted = true;
        }
    } while (hear_keeper(delivery));
}

static void run(struct delivery *delivery)
{
    const struct worker *worker = delivery->worker;
    int status = terms_choose(&delivery->terms, worker->args, hf_lease_ms(delivery->task->hold));
    if (status == 0)
        status = terms_secure(&delivery->terms, worker->client, is_stopping);
    /* The next delivery may fare better than one that was lost or slow. */
    if (status == EXIT_LOST || status == EX_UNAVAILABLE || is_stopping())
        return;
    if (status == 0)
        status = hand_over(delivery);
    if (status == 0)
        watch(delivery);
    else
        stop_with(status);
}

/* Waits for the three processes to end, so that they cannot pile up. */
static void dismiss(int keeper)
{
    while (!wire_send(keeper, &(struct message){.kind = MSG_RELEASED}) && errno == EAGAIN)
        poll(&(struct pollfd){keeper, POLLOUT, 0}, 1, -1);
    for (struct message message; wire_receive(keeper, &message, 0) == RECEIVED_MESSAGE;)
        continue;
}

void deliver(struct worker *worker, const hf_task *task)
{
    struct delivery delivery = {.worker = worker,
                                .task = task,
                                .terms.hold = &task->hold,
                                .keeper = -1,
                                .kill_at = NEVER,
                                .outcome.ending = ENDED_UNWATCHED};
    say(VERBOSE, "took the task '%s' for attempt %" PRId64 ", with token %" PRId64, task->id,
        task->attempt, hf_token(task->hold));
    run(&delivery);
    record_verdict(worker, task, delivery.started ? &delivery.outcome : NULL, delivery.halted);
    if (delivery.started)
        dismiss(delivery.keeper);
    if (delivery.keeper >= 0)
        close(delivery.keeper);
}
