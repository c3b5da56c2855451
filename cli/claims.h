/* How `ls` and `status` show a lock's claims. */
#ifndef HOLDFAST_CLI_CLAIMS_H
#define HOLDFAST_CLI_CLAIMS_H

#include "json.h"
#include "table.h"

#define CLAIM_HEADINGS "MODE", "HOST", "PID", "LABEL", "HELD", "LEASE-LEFT", "TOKEN"

/* Adds the cells under CLAIM_HEADINGS. */
void claim_cells(struct table *table, const hf_claim_info *claim);

/* What follows the name of a mode: "/4" for a limit of four, and ":3/4" for three permits of it. */
struct seats_text {
    char text[24];
};
struct seats_text claim_seats(const hf_claim_info *claim);

json_t *json_lock(const hf_lock_info *lock);

/* A copy that outlives the callback, in one block for free(). NULL if there is no memory. */
hf_lock_info *copy_lock(const hf_lock_info *lock);

#endif
