/* As calls.h, for <holdfast/task.h>. A delivery is a turn on the name QUEUE#ID. */
#ifndef TORTURE_TASK_CALLS_H
#define TORTURE_TASK_CALLS_H

#include <holdfast/task.h>

#include "calls.h"

/* tasks.py has the same names. */
#define STEADY_QUEUE "queue-steady"   /* its tasks never die, and some ids are used over and over */
#define FRAIL_QUEUE "queue-frail"     /* its tasks have two attempts */
#define COMMAND_QUEUE "queue-command" /* as frail, for `holdfast task work` */

enum outcome { FINISH, FAIL, PUT_BACK, UNLOCK };

/* One add. Its value is random, so that the value's digest tells it from every other. */
struct addition {
    struct turn turn;
    const char *queue;
    char id[HF_TASK_ID_SIZE]; /* empty for the library to choose */
    int64_t delay_ms;
    size_t size;
    int64_t started;
};

/* The history needs the client's timeout=. */
void task_calls_init(const char *url);

uint64_t digest(const void *data, size_t size);

/* With `events` it only starts the add, whose tag is the addition. */
hf_status add(struct addition *addition, hf_events *events);
void note_added(struct addition *addition, const hf_event *event);

/* Notes that a take is about to be called, and gives the queue's options. */
hf_task_options ask_for_task(struct turn *turn, const char *queue);

/* Notes the result of a take, and frees the task. `event` is NULL for a blocking one. */
void note_take(struct turn *turn, const char *kind, hf_status status, hf_task *task,
               const hf_event *event, int64_t start, int64_t wait_ms);

/* `max_hold_ms` and `drain` are as in hf_task_options. */
hf_status take(struct turn *turn, const char *queue, int64_t wait_ms, int64_t max_hold_ms,
               bool drain);

/* Notes that the delivery is about to be ended in this way. */
void leave_task(struct turn *turn, enum outcome outcome);
hf_status end_task(struct turn *turn, enum outcome outcome);
hf_status start_ending_task(struct turn *turn, enum outcome outcome, hf_events *events, void *tag);

/* Finishes tasks until none is ready, delayed or running. HF_BUSY if that takes wait_ms. */
hf_status drain(struct turn *turn, const char *queue, int64_t wait_ms);

/* Notes every task that the queue still has. */
hf_status take_census(struct turn *turn, const char *queue);

#endif
