/* A queue of tasks: holdfast's, or one of the floors that it is held against. */
#ifndef BENCH_TASK_QUEUE_H
#define BENCH_TASK_QUEUE_H

#include "bench.h"

enum { VALUE_SIZE = 100 };

struct task_queue {
    const char *name;
    bool is_shared; /* one handle serves every thread */
    void *(*open)(const char *url, const char *queue);
    /* A value is text of VALUE_SIZE bytes that starts with a number. */
    void (*add)(void *handle, const char *value);
    /* Takes the oldest task, finishes it, and returns its value's number. */
    int64_t (*work)(void *handle);
};

extern const struct task_queue streams_floor, skip_locked_floor;

#endif
