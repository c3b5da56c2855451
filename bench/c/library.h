/* A way to lock: holdfast, or one of the floors that it is held against. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include <holdfast.h>

#include "bench.h"

/* The lock of one thread, or of one slot of a flight. */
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
    /* Keeps all the locks in flight on this thread. Each is unlocked once its grant has been read,
     * and locked again once its unlock's reply has, until the time `end`. Returns the number of
     * grants, when all are unlocked. NULL if the library can only block. */
    int64_t (*fly)(void *client, struct lock *locks, int64_t count, int64_t end);
};

/* The floors neither wait nor renew, and their clients serve one thread each. */
extern const struct library redis_floor, lease_row, lease_row_lazy_release;

#endif
