/* The thread that runs on_lost. It does no I/O and the watchdog runs no callback, so neither can
 * hold up the other. All but hfi_notifier_stop() need the client's mutex. */
#ifndef HOLDFAST_NOTIFIER_H
#define HOLDFAST_NOTIFIER_H

#include "core/registry.h"

/* Makes room for one more callback, which hfi_notifier_watch() then cannot fail to add. */
hf_status hfi_notifier_reserve(hf_client *client);
void hfi_notifier_unreserve(hf_client *client);

/* `on_lost` may be NULL. */
void hfi_notifier_watch(struct hfi_hold *hold, hf_lost_fn on_lost, void *arg);

/* Drops the hold's callback, and waits for it if it is running on another thread. */
void hfi_notifier_forget(struct hfi_hold *hold);

/* Whether the calling thread is inside this hold's on_lost. */
bool hfi_notifier_is_calling(const struct hfi_hold *hold);

void hfi_notifier_stop(hf_client *client);

#endif
