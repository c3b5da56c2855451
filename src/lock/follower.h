/* Waiters that send no claim of their own, because the reply to another waiter's will serve them.
 * They wait in entry->blocked. All of these need the client's mutex.
 *
 * A waiter is overdue once its deadline has passed, unless it is a try. */
#ifndef HOLDFAST_FOLLOWER_H
#define HOLDFAST_FOLLOWER_H

#include "lock/registry.h"

/* Another waiter that has already made the same claim for the same owner key, or NULL. A second
 * claim would take a second seat of a semaphore, or find the lock busy with its owner's own hold.
 */
const struct hfi_waiter *hfi_claimant_for_owner(const struct hfi_waiter *waiter);

/* Nudges the waiters with the same owner key that rely on this one's claim. `busy` is then the
 * answer of those that are overdue, and of the tries that began before the claim was sent. */
void hfi_tell_same_owner(const struct hfi_waiter *waiter, bool busy, hfi_time now);

/* Whether the waiter is overdue, and should take its answer from the leader's next reply. If each
 * of a crowd sent a last try of its own, most would time out behind the others. */
bool hfi_awaits_leader(const struct hfi_waiter *waiter, hfi_time now);

/* If this waiter's claim is the leader, nudges those that await it. `busy` is then their answer. */
void hfi_tell_overdue(const struct hfi_waiter *waiter, bool busy, hfi_time now);

#endif
