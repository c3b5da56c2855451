/* The local queue: threads of one client that want the same name exclusively.
 *
 * One of them at a time, the leader, puts a claim on the store, reserving a token for each thread
 * like it in the queue. That cohort then passes the lock along without a round trip. The store
 * still decides between any two claims, so this queue is about cost, never about exclusion.
 *
 * All of these need the client's mutex. */
#ifndef HOLDFAST_COHORT_H
#define HOLDFAST_COHORT_H

#include "lock/registry.h"

/* Waits in the queue until the waiter has its result, is cancelled, could re-enter, may lead, or is
 * out of time. */
void hfi_cohort_wait(struct hfi_waiter *waiter);

/* Whether this client's own claim proves that the name is busy. */
bool hfi_cohort_proves_busy(struct hfi_entry *entry);

/* Makes a new claim the one that the queue waits behind, if there is none. Returns the number of
 * tokens to reserve. */
uint32_t hfi_cohort_lead(struct hfi_hold *hold, const struct hfi_waiter *leader);

/* Starts the cohort's time, when its claim is granted with `tokens` tokens. */
void hfi_cohort_begin(struct hfi_hold *hold, uint32_t tokens);

/* Makes the hold's present owner the last to have its claim. */
void hfi_cohort_end(struct hfi_hold *hold);

/* Gives a hold that was just disowned to the next thread, with its reference, if that is allowed.
 */
bool hfi_cohort_pass(struct hfi_hold *hold);

/* Stops the queue from waiting behind this claim. */
void hfi_cohort_step_aside(struct hfi_hold *hold);

/* Wakes the first thread in the queue, if it may lead. */
void hfi_cohort_advance(struct hfi_entry *entry);

#endif
