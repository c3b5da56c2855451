/* A thread and the things that it must do, soonest first. One mutex of the caller's guards it. */
#ifndef HOLDFAST_SCHEDULE_H
#define HOLDFAST_SCHEDULE_H

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/error.h"

/* Embedded in the thing to be done. Zeroed, it is not scheduled. */
struct hfi_task {
    hfi_time due;
    size_t place; /* in the heap, counted from 1 */
};

#define HFI_TASK_OWNER(task, type, field) ((type *)((char *)(task)-offsetof(type, field)))

struct hfi_schedule {
    struct hfi_task **heap;
    size_t count;
    size_t capacity;
    bool started;
    bool stopping;
    pthread_t thread;
    int timer;
    hfi_time alarm; /* what the timer is set to */
};

/* Makes room for `capacity` tasks, so that hfi_schedule_set() cannot fail, and starts the thread if
 * it is not running. */
hf_status hfi_schedule_prepare(struct hfi_schedule *schedule, size_t capacity, const char *name,
                               void *(*run)(void *), void *arg);

void hfi_schedule_set(struct hfi_schedule *schedule, struct hfi_task *task, hfi_time due);
void hfi_schedule_remove(struct hfi_schedule *schedule, struct hfi_task *task);

/* The soonest task, or NULL. */
struct hfi_task *hfi_schedule_first(const struct hfi_schedule *schedule);

/* Ends the thread's sleep by `when`. */
void hfi_schedule_wake(struct hfi_schedule *schedule, hfi_time when);

/* For the thread: unlocks the mutex until a task is due, `until` comes or it is woken. */
void hfi_schedule_sleep(struct hfi_schedule *schedule, pthread_mutex_t *mutex, hfi_time until);

/* Sets `stopping` and waits for the thread, unless that is the caller. Takes the mutex itself. */
void hfi_schedule_stop(struct hfi_schedule *schedule, pthread_mutex_t *mutex);

void hfi_schedule_free(struct hfi_schedule *schedule);

#endif
