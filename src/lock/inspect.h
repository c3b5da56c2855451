/* What a client knows of a lock and the store does not: the waiters that share a claim, and how far
 * a cohort has got. Call these without the client's mutex. */
#ifndef HOLDFAST_INSPECT_H
#define HOLDFAST_INSPECT_H

#include "lock/client.h"

/* Corrects the token of the client's own hold among the store's claims. If the client has waiters
 * that are not among them, it sets *extended to a copy with those at its end, for the caller to
 * free(), and raises *count. False if memory ran out. */
bool hfi_inspect_client(hf_client *client, const char *name, hf_claim_info *claims, size_t *count,
                        hf_claim_info **extended);

/* The token by which the store knows the hold that has `token`. */
int64_t hfi_stored_token(hf_client *client, const char *name, int64_t token);

#endif
