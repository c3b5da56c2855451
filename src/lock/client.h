/* A client's state, and the steps that every call on it shares. */
#ifndef HOLDFAST_CLIENT_H
#define HOLDFAST_CLIENT_H

#include <limits.h>

#include "base/config.h"
#include "lock/schedule.h"
#include "store/store.h"

/* What a request gets when its caller's time is up: the last of a wait, or a withdrawal. */
enum { HFI_MOMENT_MS = 500 };

struct hf_client {
    /* Guards all of the client that changes, except the atomics. Never held across a store call. */
    pthread_mutex_t mutex;
    pthread_cond_t callback_done;
    hf_client *next_closed;

    /* From here on, zeroed by hf_open(). These are then constant. */
    unsigned forks;
    struct hfi_url *url;
    struct hfi_store *store;
    struct hfi_origin origin;
    char id[HFI_CLIENT_ID_LENGTH + 1];
    char host[HOST_NAME_MAX + 1];
    char program[HF_NAME_MAX + 1];
    int64_t pid;
    struct hfi_log *log; /* NULL without a log callback */
    hf_cancel *closing;  /* interrupts the watchdog's requests */

    uint64_t next_claim;
    struct hfi_entry *entries; /* by name */
    struct hfi_hold *holds;    /* those with an owner, by serial */
    struct hfi_hold *owned;    /* those that can be re-entered, by owner and name */
    size_t hold_count;         /* with an owner or not */
    struct hfi_waiter *askers; /* the threads with a claim on its way or in a store's queue */
    struct hfi_hold *orphans;  /* claims that the watchdog has yet to remove from the store */

    struct hfi_schedule watchdog;
    hfi_time tidy_at;           /* when the watchdog calls the store's tidy(), or 0 */
    int64_t slowest_request_ms; /* of the watchdog's recent ones */
    struct hfi_schedule notifier;
    size_t callback_count;            /* waiters and holds that have an on_lost */
    struct hfi_hold *_Atomic calling; /* whose on_lost is running */
    /* The hold, of another client, whose on_lost ours is waiting for. Under hfi_process_lock(). */
    const struct hfi_hold *awaited;

    uint64_t grants;
    uint64_t waits;
    uint64_t renewals;
    uint64_t losses;
};

/* Refuses NULL, and the copy of a client in a forked child. */
hf_status hfi_client_check(const hf_client *client);

/* Ends an operation on the store: notes that it answered, or puts its address in the message. */
hf_status hfi_client_finish(hf_client *client, hf_status status);

/* For `do ... while`: true once, if a request failed quickly, as one on a dead connection does. */
bool hfi_client_resend(hf_client *client, hf_status status, bool *resent,
                       const struct hfi_call *call);

/* Copies the caller's options, which may be NULL or from another release, over the defaults in
 * `ours`. Both start with their size; `first_size` is the struct's size in the first release. */
hf_status hfi_copy_options(void *ours, const void *theirs, size_t first_size);

#define HFI_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

#endif
