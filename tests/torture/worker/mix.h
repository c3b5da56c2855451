/* Threads that contend for a few names in every way that the API offers. */
#ifndef TORTURE_MIX_H
#define TORTURE_MIX_H

#include "calls.h"

/* Threads are numbered from 1. The first keeps its holds across renewals; the rest are quick. */
void mix_start(hf_client *client, int threads, unsigned seed);

/* Lets each thread finish its turn, and waits for it. */
void mix_stop(void);

#endif
