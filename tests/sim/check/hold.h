/* Checks of a hold, from its grant to its unlock. */
#ifndef SIM_HOLD_H
#define SIM_HOLD_H

#include "model.h"

/* Asks the library whether the hold is valid, and checks the answer against the store. */
bool check_hold(struct request *request);

/* The library has said, in any way, that the hold is lost. */
void check_loss(struct request *request);
void check_callback(struct request *request);

/* hf_events_next(), called at `asked`, has returned NULL. */
void check_no_event_due(const struct request *request, int64_t asked);

void check_unlock_began(struct request *request);
void check_unlock_returned(struct request *request);
void check_unlock_result(struct request *request, hf_status status);

/* P1 and P3, over all holds, from what the applications saw alone. */
void check_history(void);

#endif
