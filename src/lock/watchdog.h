/* The thread that renews holds and clears up claims that their callers could not release. All but
 * hfi_watchdog_stop() need the client's mutex. */
#ifndef HOLDFAST_WATCHDOG_H
#define HOLDFAST_WATCHDOG_H

#include "lock/registry.h"

/* Makes sure that the watchdog can take one more hold. */
hf_status hfi_watchdog_prepare(hf_client *client);

/* Schedules what is next for the hold. Call whenever its lease, loss or ownership changes. */
void hfi_watchdog_plan(struct hfi_hold *hold);

/* Has the watchdog remove the claim from the store, retrying while it could still be there. */
void hfi_watchdog_adopt(struct hfi_hold *hold);

/* Takes the oldest orphan and its reference, or returns NULL. */
struct hfi_hold *hfi_watchdog_next_orphan(hf_client *client);

void hfi_watchdog_stop(hf_client *client);

void hfi_on_reconnected(struct hfi_store *store);
void hfi_on_tidy_soon(struct hfi_store *store);

#endif
