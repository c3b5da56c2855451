/* Starting requests on an hf_events, for the calls that are built on <holdfast/async.h>. */
#ifndef HOLDFAST_EVENTS_H
#define HOLDFAST_EVENTS_H

#include "lock/delivery.h"
#include "lock/lock.h"
#include "lock/result.h"

/* Checks that the events have room for another request. On HF_OK the mutex of events->client is
 * locked. */
hf_status hfi_events_enter(hf_events *events);

/* Follows that: starts the wait for a name that has been checked. `request` may be NULL. */
hf_status hfi_events_start_wait(hf_events *events, const char *name, struct hfi_lock_call *call,
                                void *tag, hf_request *request);

/* hf_unlock_start(), with an ending or NULL. Call without the mutex. */
hf_status hfi_events_start_unlock(hf_events *events, hf_hold hold, const struct hfi_ending *ending,
                                  void *tag);

#endif
