/* Keyed claims: those whose id comes from an id of the caller's, so that the store takes a repeated
 * call for a resend. That id is no secret of one client's, and a later claim may have it too:
 *
 * - A release by id could arrive late, and remove that later hold. So a keyed hold is removed by
 *   its token, and a keyed claim is withdrawn only while it still waits.
 * - Wake-ups go to the client that an id starts with, so a keyed waiter hears none, and polls. */
#ifndef HOLDFAST_KEYED_H
#define HOLDFAST_KEYED_H

#include "store/store.h"

enum { HFI_KEYED_POLL_MS = 200 };

/* Checks the caller's id, and derives the claim's from it. */
hf_status hfi_keyed_id(char claim_id[HFI_CLAIM_ID_LENGTH + 1], const char *id);

/* What stands in for the store's release(), for a claim that was granted and for one that was not.
 */
hf_status hfi_keyed_release(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call);
hf_status hfi_keyed_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                             const struct hfi_call *call);

#endif
