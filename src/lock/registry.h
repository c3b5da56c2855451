/* The names in use in a client, their holds and their waiters. Every function here, unless it says
 * otherwise, needs the client's mutex. */
#ifndef HOLDFAST_REGISTRY_H
#define HOLDFAST_REGISTRY_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "lock/client.h"
#include "lock/lease.h"

/* A name. It lives while any waiter or hold refers to it. */
struct hfi_entry {
    UT_hash_handle hh;
    size_t refs;
    struct hfi_hold *front;   /* the exclusive claim that the local queue waits behind */
    struct hfi_waiter *queue; /* threads that want the name exclusively and have no claim yet */
    struct hfi_waiter *keyed; /* all that want the name for an owner key */
    char name[];
};

/* Who holds which name. As a hash key, it has no padding. */
struct hfi_owner {
    uint64_t key;
    const struct hfi_thread *thread;
    const struct hfi_entry *entry;
};

/* A claim, from its first request to its release. While it has an owner, it is what an hf_hold
 * names; within a cohort it has several owners in turn. */
struct hfi_hold {
    struct hfi_claim claim; /* constant once granted, so store calls may read it unlocked */
    hf_client *client;
    struct hfi_entry *entry;
    size_t refs;
    bool on_store;       /* the store may have it */
    hfi_time busy_until; /* how long the store's latest "not yet" is news; otherwise 0 */

    struct hfi_lease lease;
    const char *lost;      /* why, or NULL; never cleared */
    bool unconfirmed;      /* lost because the store confirmed no renewal in time */
    struct hfi_task chore; /* the watchdog's */

    int64_t cohort_lease_ms; /* with the label, the options that a cohort shares */
    int64_t tokens_end;      /* past the last token reserved */
    hfi_time cohort_ends;

    uint64_t serial; /* 0 without an owner */
    UT_hash_handle hh;
    struct hfi_owner owner;
    UT_hash_handle by_owner;
    struct hfi_thread *thread; /* if the owner is a thread */
    int64_t token;
    uint64_t depth;
    hf_lost_fn on_lost;
    void *on_lost_arg;
    struct hfi_task alarm; /* the notifier's */
    int lost_fd;
    bool skip_callback_wait; /* the last unlock would deadlock if it waited for on_lost */

    struct hfi_hold *orphan_prev, *orphan_next; /* in client->orphans */
    hfi_time give_up_at;

    char label[];
};

/* One call of hf_lock(), on its caller's stack. */
struct hfi_waiter {
    hf_client *client;
    struct hfi_entry *entry;
    hf_lock_options options;   /* with every default filled in */
    struct hfi_thread *thread; /* if the owner is a thread */
    bool alone;                /* takes no part in a cohort */
    hfi_time started;
    hfi_time deadline; /* equal to `started` for a try */
    bool waited;
    bool store_failing; /* when it last withdrew a claim */
    struct hfi_parker parker;
    struct hfi_waiter *prev, *next;             /* in entry->queue or client->askers */
    struct hfi_waiter *keyed_prev, *keyed_next; /* in entry->keyed */
    bool followed;   /* another waiter with its owner key relies on its claim */
    bool found_busy; /* by such a waiter's claim */

    const struct hfi_hold *asking; /* the claim that it has sent, or NULL */
    bool woken;
    int64_t heard_token;

    hf_hold result; /* set by whoever grants */
};

/* Finds or makes the entry, and takes a reference. NULL if memory ran out. */
struct hfi_entry *hfi_entry_get(hf_client *client, const char *name);
void hfi_entry_put(hf_client *client, struct hfi_entry *entry);

/* A new claim for the waiter, with one reference. NULL if memory ran out. */
struct hfi_hold *hfi_hold_new(const struct hfi_waiter *waiter);
void hfi_hold_unref(struct hfi_hold *hold);

/* Makes the waiter the owner and sets its result. A hold with an owner has one reference for it,
 * which the caller supplies. */
hf_status hfi_hold_own(struct hfi_hold *hold, struct hfi_waiter *waiter, int64_t token);

/* Ends the ownership, leaving its reference to the caller. If on_lost is running on another thread,
 * this unlocks the mutex until it has returned. */
void hfi_hold_disown(struct hfi_hold *hold);

/* The hold that the waiter's owner already has on the name, or NULL. */
struct hfi_hold *hfi_hold_of_owner(const struct hfi_waiter *waiter);

/* Whether the owner is a key of the caller's, which several threads may use at once. */
static inline bool hfi_has_owner_key(const struct hfi_waiter *waiter)
{
    return waiter->options.owner != HF_OWNER_THREAD && waiter->options.owner != HF_OWNER_UNIQUE;
}

/* Wakes the other waiters for this name that have the same owner key. */
void hfi_wake_same_owner(const struct hfi_waiter *waiter);

hf_hold hfi_hold_value(const struct hfi_hold *hold);

/* Call without the mutex. Looks the hold up, and on HF_OK returns with the mutex locked. */
hf_status hfi_hold_enter(hf_hold value, struct hfi_hold **hold);

#endif
