/* The thread that runs on_lost. It renews nothing and the watchdog runs no callback, so neither can
 * hold up the other. Each function needs the client's mutex unless it says otherwise. */
#ifndef HOLDFAST_NOTIFIER_H
#define HOLDFAST_NOTIFIER_H

#include "lock/registry.h"

/* Makes room for one more callback, which hfi_notifier_watch() then cannot fail to add. */
hf_status hfi_notifier_reserve(hf_client *client);
void hfi_notifier_unreserve(hf_client *client);

/* `on_lost` may be NULL. */
void hfi_notifier_watch(struct hfi_hold *hold, hf_lost_fn on_lost, void *arg);

/* Drops the hold's callback. If that is running on another thread, this waits for it, unless it is
 * itself waiting for the calling thread. */
void hfi_notifier_forget(struct hfi_hold *hold);

/* Whether the calling thread is inside this hold's on_lost. */
bool hfi_notifier_is_calling(const struct hfi_hold *hold);

/* How long the calling thread may wait for a store without making a callback late: HF_FOREVER
 * outside on_lost. Call without any client's mutex. */
int64_t hfi_notifier_slack_ms(void);

/* Call without the mutex. */
void hfi_notifier_stop(hf_client *client);

#endif
