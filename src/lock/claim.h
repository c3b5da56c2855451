/* Putting a claim on the store and waiting for its grant. */
#ifndef HOLDFAST_CLAIM_H
#define HOLDFAST_CLAIM_H

#include "lock/registry.h"

/* Needs the client's mutex, and unlocks it while it waits. On HF_OK the waiter has its result, and
 * otherwise nothing is left to renew. HF_LOST means that re-entry or a fresh claim may succeed. */
hf_status hfi_claim(struct hfi_waiter *waiter);

/* When a request that the waiter sends at `sent` must have ended. */
hfi_time hfi_claim_limit(const struct hfi_waiter *waiter, hfi_time sent);

void hfi_on_wake(struct hfi_store *store, const char *claim_id, int64_t token);
void hfi_on_wake_name(struct hfi_store *store, const char *name);

#endif
