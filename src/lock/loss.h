/* Losing a hold. All of these need the client's mutex. */
#ifndef HOLDFAST_LOSS_H
#define HOLDFAST_LOSS_H

#include "lock/registry.h"

/* Marks a hold lost, for good, and tells all who listen. `why` is static text. */
void hfi_lose(struct hfi_hold *hold, const char *why);

/* Whether a granted hold is still good. Passing the deadline loses it. */
bool hfi_still_held(struct hfi_hold *hold, hfi_time now);

/* HF_OK, or HF_LOST with the reason. */
hf_status hfi_hold_status(struct hfi_hold *hold);

#endif
