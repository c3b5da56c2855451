/* What the threads of task_mix.h share. */
#ifndef TORTURE_TASK_ACTOR_H
#define TORTURE_TASK_ACTOR_H

#include <pthread.h>
#include <stdatomic.h>

#include "task_calls.h"

struct actor {
    pthread_t thread;
    hf_client *client;
    int number; /* its thread in the history; an event loop also uses those that follow */
    unsigned seed;
    atomic_bool stopping;
};

/* From 0 to limit - 1. */
int roll(struct actor *actor, int limit);

/* False while the locks' test of progress needs the store to itself, and after `stopping`. */
bool may_start(const struct actor *actor);

/* Chooses an id, a delay and a size. */
void plan_addition(struct actor *actor, const char *queue, struct addition *addition);

/* Mostly FINISH. */
enum outcome choose_outcome(struct actor *actor);

/* Brief enough for a take to end, now and then, just as it is granted. */
int64_t choose_short_wait_ms(struct actor *actor);

#endif
