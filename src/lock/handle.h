/* The steps that the calls on handles share. Call them without the mutex. */
#ifndef HOLDFAST_LOCK_HANDLE_H
#define HOLDFAST_LOCK_HANDLE_H

#include "lock/handle_text.h"

/* Refuses a lease that the store has cut short. Nothing renews a detached lock, so its owner must
 * not be left to believe in a longer one. */
hf_status hfi_check_whole_lease(const hf_client *client, int64_t asked_ms, int64_t granted_ms);

/* Checks the client, and parses the text. */
hf_status hfi_handle_begin(struct hfi_handle *handle, const hf_client *client, const char *text);

/* Extends the hold by *lease_ms, which the store lowers if it can promise only less. */
hf_status hfi_handle_renew(hf_client *client, const struct hfi_handle *handle, int64_t *lease_ms);

/* As hfi_stored_hold(), with a resend and a message for the store's failures. */
hf_status hfi_look_up(hf_client *client, const struct hfi_claim *claim, hf_claim_info *hold);

/* As hf_handle_check(), for a lock. It gives the hold as the store has it. */
hf_status hfi_handle_check(hf_client *client, const struct hfi_handle *handle, hf_claim_info *hold);

#endif
