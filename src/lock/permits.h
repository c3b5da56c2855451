/* Makes the seats of a claim with several permits act as one hold: see store/seats.h. A store takes
 * and releases them together, and the rest is done here, seat by seat. None of this needs the
 * client's mutex. */
#ifndef HOLDFAST_PERMITS_H
#define HOLDFAST_PERMITS_H

#include "store/seats.h"

/* Checks options->permits, and makes 0 into 1. */
hf_status hfi_permits_complete(hf_lock_options *options, const struct hfi_store *store);

/* As the store's renew(). A hold is extended only if every seat is. */
hf_status hfi_permits_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                            const struct hfi_call *call);

/* As the store's revoke(), for every seat of the hold with that token. */
hf_status hfi_permits_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                             const struct hfi_call *call);

/* Replaces each run of seats by the last of them, sets `permits` in all, and returns how many
 * claims are left. So a claim counts as held only if all its seats are. */
size_t hfi_permits_fold(hf_claim_info *claims, size_t count);

#endif
