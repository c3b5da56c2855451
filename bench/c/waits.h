/* How long each grant of a run took. */
#ifndef BENCH_WAITS_H
#define BENCH_WAITS_H

#include <stdatomic.h>

#include "bench.h"

struct waits {
    int64_t *each;
    size_t capacity;
    atomic_size_t count;
};

struct waits new_waits(int64_t run_ms);

/* Thread-safe. */
void add_wait(struct waits *waits, int64_t length);

/* Prints the count and the percentiles, ends the line, and frees the waits. */
void finish_reply(struct waits *waits);

#endif
