/* All that is going to happen, in order of time. */
#ifndef SIM_TIMER_H
#define SIM_TIMER_H

#include "os/run.h"

struct timer {
    void (*fire)(struct timer *timer); /* runs on no thread, so it must not call the core */
    size_t place;                      /* in the heap; 0 if it is not set */
};

void timers_begin(void);

/* NEVER stops it. */
void timer_set(struct timer *timer, int64_t at);

int64_t timers_next(void);
void timers_fire_due(void);

#endif
