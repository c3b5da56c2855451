/* Threads that contend for a few names in every way that the API offers. */
#ifndef TORTURE_MIX_H
#define TORTURE_MIX_H

#include "calls.h"

/* Threads are numbered from 1. The first keeps its holds across renewals; the rest are quick.
 * If $TORTURE_SHARED_MODES is set, claims in a mode that it does not list are made exclusive. */
void mix_start(hf_client *client, int threads, unsigned seed);

enum { MIX_EASING_DELAY_MS = 10000 };

enum mix_pace {
    MIX_FULL,
    MIX_EASED,        /* after a delay, a thread that finds the store unavailable stands back */
    MIX_STANDING_BACK /* no thread starts a turn */
};

void mix_set_pace(enum mix_pace wanted);

/* MIX_EASED only once its delay is over. */
enum mix_pace mix_pace_now(void);

/* Gives the turn one of the names that the quick threads use, and its mode. */
void mix_choose_quick(struct turn *turn, unsigned *seed);

/* Lets each thread finish its turn, and waits for it. */
void mix_stop(void);

#endif
