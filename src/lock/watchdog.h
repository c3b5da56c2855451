/* The threads that renew holds: one for each lane that has any. */
#ifndef HOLDFAST_WATCHDOG_H
#define HOLDFAST_WATCHDOG_H

#include "lock/registry.h"

/* Starts the first watchdog of locks or of tasks, after which any such hold can be renewed. Needs
 * the client's mutex. */
hf_status hfi_watchdog_prepare(hf_client *client, bool for_tasks);

/* Schedules a granted claim's next renewal. Needs the mutex. */
void hfi_watchdog_plan(struct hfi_own_claim *claim);

/* Renews a hold on this thread, within the call. Call without the mutex. */
hf_status hfi_renew_now(hf_hold hold, struct hfi_call call);

/* The store's hook: see hfi_reconnected(). */
void hfi_renew_all_soon(struct hfi_store *store);

/* Interrupts every request of the client's own threads, and stops the watchdogs. Call without the
 * mutex. */
void hfi_watchdogs_stop(hf_client *client);

#endif
