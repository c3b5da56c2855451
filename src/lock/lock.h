/* hf_lock(), for the calls that are built on it. */
#ifndef HOLDFAST_LOCK_H
#define HOLDFAST_LOCK_H

#include "lock/registry.h"

/* Checks the arguments, fills in the defaults and starts the wait's clock. */
hf_status hfi_waiter_init(struct hfi_waiter *waiter, hf_client *client, int64_t wait_ms,
                          const hf_lock_options *options);

/* Takes a name that has been checked. Call without the mutex. The waiter may be used again. */
hf_status hfi_lock(struct hfi_waiter *waiter, const char *name, hf_hold *hold);

#endif
