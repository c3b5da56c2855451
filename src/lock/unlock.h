/* Unlocking, for the calls that are built on it. */
#ifndef HOLDFAST_UNLOCK_H
#define HOLDFAST_UNLOCK_H

#include "lock/delivery.h"
#include "lock/result.h"

/* `ending` is NULL for a plain unlock. These two need the client's mutex. */

/* Refuses a thread that may not unlock the hold, and an ending that does not suit it. */
hf_status hfi_unlock_check(struct hfi_hold *hold, const struct hfi_ending *ending);

/* Leaves one level without blocking, and in time delivers the notice. If that is NULL, nobody is
 * told, and the level is one whose own notice has been detached. */
void hfi_unlock_start(struct hfi_hold *hold, const struct hfi_ending *ending,
                      struct hfi_notice *notice);

/* Call the rest without the mutex. */

hf_status hfi_unlock(hf_hold hold, const struct hfi_ending *ending);

/* Takes the claim of a failed wait off the store, waiting briefly for the reply. */
hf_status hfi_withdraw(struct hfi_own_claim *claim);

/* Unlocks what a wait took before it failed, waiting only briefly for the store, and not at all for
 * `failing`, which may be NULL. It keeps the thread's error message. */
void hfi_give_back(const hf_hold *holds, size_t count, const hf_client *failing);

#endif
