/* Taking claims off the store. */
#ifndef HOLDFAST_RELEASE_H
#define HOLDFAST_RELEASE_H

#include "lock/registry.h"

/* Sends one release, unlocking the client's mutex meanwhile. */
hf_status hfi_release_claim(struct hfi_hold *hold, const struct hfi_call *call);

/* Gives up a claim whose wait ended in `why`, and drops its reference. Needs the mutex, and keeps
 * the thread's error message. True if the store is failing. */
bool hfi_withdraw(struct hfi_hold *hold, hf_status why);

/* Unlocks what a wait took before it failed, with no more patience than a withdrawal has. Call
 * without the mutex. It keeps the thread's error message. */
void hfi_give_back(const struct hfi_waiter *waiter, const hf_hold *holds, size_t count);

/* For hf_close(), once the threads have stopped. */
void hfi_release_everything(hf_client *client);

#endif
