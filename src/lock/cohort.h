/* Cohorts: waiters of one client that want the same name exclusively, and share one claim.
 *
 * The first in the name's local queue puts a claim on the store, reserving a token for each waiter
 * like it behind. Those then pass the lock along without a round trip. The store still decides
 * between any two claims, so this is about cost, never about exclusion.
 *
 * All of these need the client's mutex. */
#ifndef HOLDFAST_COHORT_H
#define HOLDFAST_COHORT_H

#include "lock/registry.h"

/* Whether this client's own claim proves that the name is busy. */
bool hfi_cohort_proves_busy(struct hfi_entry *entry, hfi_time now);

/* Makes the waiter's new claim the one that the queue waits behind, if there is none. Returns the
 * number of tokens to reserve. */
uint32_t hfi_cohort_lead(const struct hfi_waiter *waiter);

/* Starts the cohort's time, when its claim is granted with `tokens` tokens. */
void hfi_cohort_begin(struct hfi_own_claim *claim, uint32_t tokens, hfi_time now);

/* Makes the claim's present hold its last. */
void hfi_cohort_end(struct hfi_own_claim *claim);

/* Ends the cohort, and has the name's other waiters ask the store, not wait behind this claim. */
void hfi_cohort_disband(struct hfi_own_claim *claim);

/* Gives a claim whose hold has just ended to the next waiter, if that is allowed. */
bool hfi_cohort_pass(struct hfi_own_claim *claim);

#endif
