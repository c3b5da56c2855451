/* A thread and the things that it must do, soonest first. One mutex of the caller's guards it. */
#ifndef HOLDFAST_SCHEDULE_H
#define HOLDFAST_SCHEDULE_H

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/heap.h"

struct hfi_schedule {
    /* Set these before the thread is started, and zero the rest. */
    const char *name;
    void *(*run)(void *arg);
    void *arg;

    struct hfi_heap heap; /* by the time that each is due */
    bool started;
    bool stopping;
    pthread_t thread;
    int timerfd;
    hfi_time wakes_at; /* what the timerfd is set to */
};

/* Starts the thread, unless it is running or has been stopped. */
hf_status hfi_schedule_start(struct hfi_schedule *schedule);

/* The same for a caller that can do without: it keeps the thread's error message, and returns
 * whether the thread is running. */
bool hfi_schedule_try_start(struct hfi_schedule *schedule);

/* Adds or moves the node, and has the thread awake by `due`. */
void hfi_schedule_set(struct hfi_schedule *schedule, struct hfi_heap_node *node, hfi_time due);

/* Ends the thread's sleep by `when`. */
void hfi_schedule_wake(struct hfi_schedule *schedule, hfi_time when);

/* For the thread: unlocks the mutex until something is due. It may return early. */
void hfi_schedule_sleep(struct hfi_schedule *schedule, pthread_mutex_t *mutex);

/* Sets `stopping` and waits for the thread, unless that is the caller. Takes the mutex itself. */
void hfi_schedule_stop(struct hfi_schedule *schedule, pthread_mutex_t *mutex);

void hfi_schedule_free(struct hfi_schedule *schedule);

#endif
