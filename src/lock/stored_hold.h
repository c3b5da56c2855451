/* Looking one hold up on the store. */
#ifndef HOLDFAST_STORED_HOLD_H
#define HOLDFAST_STORED_HOLD_H

#include "store/store.h"

/* Finds the hold, revoked or not, that has the claim's name, id and token; any token if that is 0.
 * The strings in `hold` are NULL. HF_NOT_FOUND has no message. It sends one request, as an
 * operation of the store does. */
hf_status hfi_stored_hold(struct hfi_store *store, const struct hfi_claim *claim,
                          hf_claim_info *hold, const struct hfi_call *call);

#endif
