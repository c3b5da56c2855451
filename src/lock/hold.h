/* Holds: making and ending them, and their levels of re-entry. All of these need the client's mutex
 * unless they say otherwise. */
#ifndef HOLDFAST_HOLD_H
#define HOLDFAST_HOLD_H

#include "lock/result.h"

/* Makes the waiter the holder of a claim that is HELD, and sets the hold in its result. False if
 * memory ran out. The caller finishes the waiter. */
bool hfi_hold_new(struct hfi_own_claim *claim, struct hfi_waiter *waiter, int64_t token,
                  hfi_time now);

/* Takes the hold that the waiter's owner has one level deeper, or says why not. The caller finishes
 * the waiter. */
hf_status hfi_hold_reenter(struct hfi_waiter *waiter, hfi_time now);

/* Leaves one level, and returns whether that was the last. `events` and `tag`, if given, tell which
 * hf_lock_start() it ends, so that this gets no HF_EVENT_LOST. */
bool hfi_hold_leave(struct hfi_hold *hold, const hf_events *events, const void *tag);

/* Takes the hold out of the client and off its claim. The caller drops its first reference. */
void hfi_hold_end(struct hfi_hold *hold, hfi_time now);

void hfi_hold_unref(struct hfi_hold *hold);

/* Call without the mutex. Looks the hold up, and on HF_OK returns with the mutex locked. */
hf_status hfi_hold_find(hf_hold value, struct hfi_hold **hold);

#endif
