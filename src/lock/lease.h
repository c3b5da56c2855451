/* When a hold ends and when to renew it. This is arithmetic alone: no clock and no I/O.
 *
 *   sent        renew_at                 deadline  expiry
 *    |-------------|-------------------------|-------|-------> the store's lease ends no sooner
 *    |<-- 1/3 ---->|                         | drift |
 *
 * Everything counts from when a request was sent, since the store cannot have acted before. */
#ifndef HOLDFAST_LEASE_H
#define HOLDFAST_LEASE_H

#include <stdbool.h>

#include "base/clock.h"
#include "base/error.h"

struct hfi_lease {
    int64_t length_ms;        /* what a renewal asks for */
    hfi_time cap;             /* from max_hold_ms */
    hfi_time renew_at;        /* HFI_NEVER once there will be no more renewals */
    hfi_time deadline;        /* the holder must have stopped */
    hfi_time expiry;          /* the store may grant the lock to another */
    int32_t longest_pause_ms; /* between renewals; 0 for no limit but a third of the lease */
    int32_t keep_ms; /* the least that a renewal asks for, though only length_ms of it counts */
};

/* Refuses a length outside the limits. `what` is for the message. */
hf_status hfi_lease_check_length(const char *what, int64_t ms);

/* Starts from a request sent at `sent`, for which the store promised granted_ms. */
void hfi_lease_start(struct hfi_lease *lease, int64_t length_ms, hfi_time cap, hfi_time sent,
                     int64_t granted_ms);

/* Applies an acknowledged renewal. One that promises less than is already known shortens nothing.
 */
void hfi_lease_extend(struct hfi_lease *lease, hfi_time sent, int64_t granted_ms);

/* Renews at least this often, counting from `sent`, so that a loss is noticed soon. */
void hfi_lease_renew_every(struct hfi_lease *lease, int32_t ms, hfi_time sent);

/* Has each renewal ask for keep_ms if that is the longer, and the first of them leave now. */
void hfi_lease_keep(struct hfi_lease *lease, int64_t keep_ms, hfi_time now);

/* Plans the next attempt after a failed one. */
void hfi_lease_retry(struct hfi_lease *lease, hfi_time now);

/* The length to ask for at `now`. */
int64_t hfi_lease_wanted_ms(const struct hfi_lease *lease, hfi_time now);

/* When to give up on a renewal sent at `now`, so that one lost request leaves time for another. */
hfi_time hfi_lease_patience(const struct hfi_lease *lease, hfi_time now);

#endif
