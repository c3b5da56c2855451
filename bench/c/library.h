/* A way to lock: holdfast, or one of the floors that it is held against. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include <holdfast.h>

#include "bench.h"

/* One thread's lock. */
struct lock {
    void *client;
    char name[32];
    bool shared;
    hf_hold hold;
    char proof[32]; /* of ownership, for a floor */
};

struct library {
    const char *name;
    void *(*open)(const char *url);
    void (*close)(void *client);
    void (*lock)(struct lock *lock);
    void (*unlock)(struct lock *lock);
};

/* The floors neither wait nor renew, and their clients serve one thread each. */
extern const struct library redis_floor, lease_row, lease_row_lazy_release;

#endif
