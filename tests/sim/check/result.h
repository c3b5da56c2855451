/* Checks of how each lock call ends. */
#ifndef SIM_RESULT_H
#define SIM_RESULT_H

#include "model.h"

/* Just before the call. */
void check_lock_began(struct request *request);

/* Just after the call returned, or its event was read. `asked` is from before either. */
void check_lock_ended(struct request *request, hf_status status, hf_hold hold, const char *message,
                      int64_t asked);

/* It will have no result of its own, and is not held. */
void check_lock_dropped(struct request *request);

/* The request no longer wants its name. */
void note_unwanted(const struct request *request);

#endif
