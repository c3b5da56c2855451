/* Drives a waiter: first among the client's other waiters and holds, and then through the state
 * machine in wait.h. Nothing here blocks or does I/O, so any thread may do it: a blocking caller's
 * own, or for a delegated waiter the scheduler, a worker or a store's listener.
 *
 * All of these need the client's mutex. Any of them may finish the waiter, which must then not be
 * touched again. */
#ifndef HOLDFAST_ACQUIRE_H
#define HOLDFAST_ACQUIRE_H

#include "lock/result.h"

/* Starts a waiter that has its options, times and result. `thread` is NULL unless that is the
 * owner. Returns its serial number, which is 0 if it had its result at once. */
uint64_t hfi_acquire_start(struct hfi_waiter *waiter, const char *name, struct hfi_thread *thread);

/* Does whatever the waiter can do now. One that is not delegated is left with a claim that is
 * READY, for its thread to send, or else with the time of its next step in its timer's key. */
void hfi_acquire_step(struct hfi_waiter *waiter, hfi_time now);

/* Takes the store's reply to a claim or a poll, and its message. The waiter may have left. */
void hfi_acquire_replied(struct hfi_own_claim *claim, struct hfi_step *reply, bool was_poll,
                         hfi_time now);

struct hfi_wait_facts hfi_acquire_facts(const struct hfi_waiter *waiter, hfi_time now);

/* Starts the threads that a hold will need, so that a grant cannot fail for want of them. */
hf_status hfi_acquire_prepare(struct hfi_waiter *waiter);

#endif
