/* The thread that runs on_lost. It renews nothing and the watchdog runs no callback, so neither can
 * hold up the other. Each function needs the client's mutex unless it says otherwise. */
#ifndef HOLDFAST_NOTIFIER_H
#define HOLDFAST_NOTIFIER_H

#include "lock/registry.h"

void hfi_notifier_init(hf_client *client);

/* If the callback of a hold that has ended is running on another thread, unlocks the mutex until it
 * returns, unless it is itself waiting for the calling thread. */
void hfi_notifier_await(struct hfi_hold *hold);

/* Whether the calling thread is inside this hold's on_lost. */
bool hfi_notifier_is_calling(const struct hfi_hold *hold);

/* How long the calling thread may wait for a store without making a callback late: HF_FOREVER
 * outside on_lost. Call without any client's mutex. */
int64_t hfi_notifier_slack_ms(void);

/* Call without the mutex. */
void hfi_notifier_stop(hf_client *client);

#endif
