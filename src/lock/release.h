/* Taking claims off the store. A release that fails is retried in the background for as long as the
 * claim could still be there. All of these need the client's mutex. */
#ifndef HOLDFAST_RELEASE_H
#define HOLDFAST_RELEASE_H

#include "lock/result.h"

/* Parts a claim from its waiter, and returns it. Nothing more is sent for it but its release. */
struct hfi_own_claim *hfi_claim_detach(struct hfi_waiter *waiter);

/* Makes a claim that has no waiter and no request in flight RELEASING, and returns true: the caller
 * must then send the release, or queue it. False if there is nothing to send, and the claim may
 * then have been freed. */
bool hfi_release_begin(struct hfi_own_claim *claim);

/* Has a worker send a release that has begun. `result` is delivered with the reply, or at
 * `deadline`. */
void hfi_release_queue(struct hfi_own_claim *claim, struct hfi_result *result, hfi_time deadline);

/* Releases a claim that has no waiter, with nobody waiting for the reply. One that is in flight is
 * released once its request returns, since that request would put it back. */
void hfi_release_later(struct hfi_own_claim *claim);

/* hfi_release_later() for a claim whose wait ended in `why`. */
void hfi_withdraw_later(struct hfi_own_claim *claim, hf_status why);

/* Takes the store's reply, and its message. */
void hfi_release_replied(struct hfi_own_claim *claim, struct hfi_step *reply, bool may_retry,
                         hfi_time now);

/* For hf_close(), when no worker runs: if the timer is a release's, queues that release. */
void hfi_release_retry_now(struct hfi_timer *timer);

/* Whether a release that began before the waiter did, with nobody waiting for it, is still on its
 * way. The waiter's claim could find the lock busy with that one. */
bool hfi_release_precedes(const struct hfi_waiter *waiter);

#endif
