/* One thread that keeps many requests in flight on one hf_events, so that batches meet the faults.
 * In the history each of its requests counts as a thread, numbered from 100. */
#ifndef TORTURE_CROWD_H
#define TORTURE_CROWD_H

#include "calls.h"

void crowd_start(hf_client *client, unsigned seed);

/* Lets each request finish its turn, and waits for the thread. */
void crowd_stop(void);

#endif
