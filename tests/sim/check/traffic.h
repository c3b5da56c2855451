/* Checks of what the core asks of the store, and of what the store then does. */
#ifndef SIM_TRAFFIC_H
#define SIM_TRAFFIC_H

#include "model.h"

void check_claim_sent(const struct claim *claim, const struct hfi_ask *ask);
void check_release_sent(const struct claim *claim);
void check_renewal_sent(struct claim *claim, int64_t lease_ms);

/* The store has just removed the row, because of a release or because it expired. */
void check_row_ended(const struct row *row);

/* That a waiter learned of its turn in time, which is by now. */
void check_turn_noticed(const struct row *row);

/* The client has been idle, without faults, for long enough to have cleared up. */
void check_no_litter(const struct client *client);

#endif
