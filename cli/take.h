/* Taking a lock as the command line says, for `run` and `acquire`. */
#ifndef HOLDFAST_CLI_TAKE_H
#define HOLDFAST_CLI_TAKE_H

#include "args.h"

hf_mode mode_of(const struct args *args);

/* The options for the call that takes the lock. Until take_end(), a terminal shows the wait. */
hf_lock_options take_begin(const struct args *args, hf_client *client, const char *default_label);

/* Takes that call's result. Returns false with the exit status, having said why, unless the lock is
 * held. */
bool take_end(const struct args *args, hf_client *client, hf_status result, int *status);

/* Says that the lock is busy, with `reason` or else who holds it, and returns the exit status. */
int report_busy(const struct args *args, hf_client *client, const char *reason);

#endif
