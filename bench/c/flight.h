/* holdfast's side of the flight workload: one thread, and the non-blocking API. */
#ifndef BENCH_FLIGHT_H
#define BENCH_FLIGHT_H

#include "library.h"

/* As `fly` in struct library, for an hf_client. It starts the reply with its round trips. */
int64_t fly_holdfast(void *client, struct lock *locks, int64_t count, int64_t end);

#endif
