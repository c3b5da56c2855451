/* What ends a waiter's sleep from outside: a message from the store, a cancel or a shutdown. */
#ifndef HOLDFAST_WAKE_H
#define HOLDFAST_WAKE_H

#include "lock/registry.h"

/* The store's hooks: see hfi_wake() and hfi_wake_name(). */
void hfi_wake_claim(struct hfi_store *store, const char *claim_id, int64_t token);
void hfi_wake_waiters(struct hfi_store *store, const char *name);

/* The rest need the client's mutex. */

/* Finishes a waiter of hf_lock_start() with HF_CANCELLED, unless its grant has been heard. */
void hfi_cancel_waiter(struct hfi_waiter *waiter);

/* Call for each new waiter that has an hf_cancel and no thread. Firing a cancel wakes only threads,
 * so the scheduler polls the cancels of such waiters. */
void hfi_watch_cancels(hf_client *client);

/* hf_shutdown(). */
void hfi_shut_down(hf_client *client);

#endif
