/* The scheduler: a thread that fires the client's timers. It does no I/O and runs no callback, so
 * it is on time however the store behaves. All but the last two need the client's mutex. */
#ifndef HOLDFAST_TIMERS_H
#define HOLDFAST_TIMERS_H

#include "lock/client.h"

/* Starts the scheduler if need be. HFI_NEVER stops the timer, and 0 means "as soon as possible". */
void hfi_timer_set(hf_client *client, struct hfi_timer *timer, hfi_time due);

static inline void hfi_timer_stop(struct hfi_timer *timer)
{
    hfi_heap_remove(&timer->node);
}

/* Promises a call of hfi_timers_fire() before the mutex is unlocked. Timers that are set meanwhile
 * then cost no trip through the scheduler's thread. */
static inline void hfi_timers_defer(hf_client *client)
{
    client->firing = true;
}

/* Fires the timers that are due by `now`, on this thread. */
void hfi_timers_fire(hf_client *client, hfi_time now);

void hfi_timers_init(hf_client *client);

/* Stops the thread. The timers stay set. */
void hfi_timers_stop(hf_client *client);

#endif
