/* The threads that send batches. They start when a lane has work and none is free, and all but one
 * end when they have had nothing to do for a while. Call these without the client's mutex. */
#ifndef HOLDFAST_WORKERS_H
#define HOLDFAST_WORKERS_H

#include "lock/client.h"

void hfi_workers_init(hf_client *client);

/* The store's hook: see hfi_tidy_soon(). */
void hfi_workers_tidy_soon(struct hfi_store *store);

/* Lets the batches in flight end, interrupting those that take long, and stops the threads. */
void hfi_workers_stop(hf_client *client);

#endif
