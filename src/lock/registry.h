/* What a client keeps for each name in use. Every function here needs the client's mutex.
 *
 *     waiter   one call that wants the lock, until it has its result
 *     claim    a place in the store's queue, from the first request for it to its release
 *     hold     one owner's use of a granted claim; a cohort has several in turn on one claim
 *
 * A task is taken as a shared lock on its queue would be, by an owner that never re-enters. */
#ifndef HOLDFAST_REGISTRY_H
#define HOLDFAST_REGISTRY_H

#include <utlist.h>

#include "lock/client.h"

/* A name. It lives while any waiter, claim or errand refers to it. */
struct hfi_entry {
    struct hfi_link link;
    size_t refs;
    struct hfi_own_claim *leader;    /* the exclusive claim that `queue` waits behind */
    struct hfi_own_claim *leaving;   /* claims whose release nobody waits for, oldest first */
    struct hfi_own_claim *disbanded; /* the latest leader to stand down while it has a hold */
    /* Each waiter is in one of these. */
    struct hfi_waiter *queue;    /* those that want the name exclusively, and wait their turn */
    struct hfi_waiter *blocked;  /* those that wait for the reply to another claim or a release */
    struct hfi_waiter *claiming; /* those that have a claim */
    struct hfi_errand *last_errand; /* of those for this queue that have not ended */
    bool is_task_queue;             /* and so unrelated to the lock of this name */
    char name[];
};

/* An owner's interest in one name. It lives while it has a hold or a waiter. HF_OWNER_UNIQUE has
 * none of these. */
struct hfi_owner {
    struct hfi_link link;
    struct hfi_owner_id {
        uint64_t key;
        struct hfi_thread *thread; /* if the owner is a thread */
        const struct hfi_entry *entry;
    } id;
    struct hfi_hold *hold;
    struct hfi_waiter *waiters; /* several if calls share a key; those with a claim come first */
};

enum hfi_claim_state {
    HFI_CLAIM_UNSENT,       /* the store does not have it, unless a request is in flight */
    HFI_CLAIM_MAYBE_STORED, /* a request had no clear answer, or its grant has yet to be taken */
    HFI_CLAIM_QUEUED,
    HFI_CLAIM_HELD,
    HFI_CLAIM_LOST, /* it was held, and the store may still have it */
    HFI_CLAIM_RELEASING,
    HFI_CLAIM_GONE /* released, or left to expire */
};

struct hfi_own_claim {
    struct hfi_claim stored; /* store calls use it unlocked; it is constant once granted */
    hf_client *client;
    struct hfi_entry *entry;
    enum hfi_claim_state state;
    unsigned refs; /* one until it is GONE, one for each hold, and one for each request */
    struct hfi_waiter *waiter;
    struct hfi_hold *hold;
    struct hfi_result *unlock; /* of the caller that waits for its release */

    bool in_flight;       /* a claim, poll or release is; renewals do not count */
    bool lost;            /* never cleared */
    bool lost_at_release; /* the reply to its release was the first sign of that */
    bool release_failed;  /* at least once */
    bool detached;        /* hf_detach() is about to leave it on the store */
    hf_loss_cause cause;
    struct hfi_inquiry *inquiry; /* into its loss, until that ends */
    char *broken_by;             /* what the inquiry found, from malloc(); or NULL */
    struct hfi_lease lease;
    /* While it is held, this is in a watchdog's heap; during its release, in the scheduler's. */
    struct hfi_timer timer;
    hfi_time give_up_at; /* on its release */

    int64_t token;           /* of its latest hold */
    hfi_time granted_at;     /* likewise; 0 before the first */
    uint32_t tokens_left;    /* reserved for the rest of its cohort */
    int32_t cohort_lease_ms; /* with the label, the options that a cohort shares */
    hfi_time cohort_ends;

    /* Requests to make it shared that may have been applied. `stored` keeps the first mode. */
    uint64_t downgrades;
    uint32_t downgraded_limit;

    struct hfi_own_claim **lane_queue; /* the one that it is in, or NULL */
    struct hfi_own_claim *prev, *next;
    uint64_t leaving_number; /* from client->releases_begun; 0 unless it is in entry->leaving */
    struct hfi_own_claim *leaving_prev, *leaving_next;
    char label[]; /* empty if it is the client's default */
};

/* What an hf_hold names. */
struct hfi_hold {
    struct hfi_link serial;
    struct hfi_own_claim *claim;
    struct hfi_owner *owner; /* NULL for HF_OWNER_UNIQUE, and after the last unlock */
    int64_t token;
    uint64_t depth;
    struct hfi_notice *notices; /* of the levels that hf_lock_start() took, the latest first */
    int lost_fd;

    unsigned refs; /* one until the last unlock, and one for each thread that deals with on_lost */
    hf_lost_fn on_lost;
    void *on_lost_arg;
    struct hfi_heap_node on_lost_due; /* in the notifier's heap */
    bool skip_callback_wait;          /* the last unlock would deadlock if it waited for on_lost */
};

/* From hf_task_options. It is zeroed for a lock. */
struct hfi_task_terms {
    int64_t retry_delay_ms;
    int32_t attempts;
    bool drain;
};

struct hfi_waiter {
    struct hfi_link serial; /* its key is 0 for a re-entry, which is in no table */
    hf_client *client;
    hf_lock_options options; /* with every default filled in */
    struct hfi_task_terms task;
    const char *claim_id; /* for its claim; NULL for a new one each time */
    struct hfi_wait wait;
    struct hfi_result *result;
    bool alone;     /* it takes no part in a cohort */
    bool detached;  /* its hold will be left on the store */
    bool delegated; /* the scheduler and the workers drive it, and not its caller's thread */
    bool cancelled;
    bool waited;     /* behind another, here or on the store */
    bool found_busy; /* the reply to another waiter's claim has shown the lock to be busy */
    uint16_t claims; /* how many it has made */

    struct hfi_entry *entry;
    struct hfi_waiter **list; /* the one of the entry's that it is in, or NULL */
    struct hfi_waiter *prev, *next;
    struct hfi_owner *owner;
    struct hfi_waiter *owner_prev, *owner_next;
    struct hfi_own_claim *claim;
    uint64_t releases_before; /* client->releases_begun when it began, or withdrew a claim */
    /* When it has to be stepped again. Until it is delegated, this is in no heap. */
    struct hfi_timer timer;
};

/* A number for a hold, a waiter or an opening of a client, which the process never gives again. */
uint64_t hfi_next_serial(void);

/* Finds or makes the entry, and takes a reference. NULL if memory ran out. */
struct hfi_entry *hfi_entry_get(hf_client *client, const char *name, bool is_task_queue);
void hfi_entry_put(hf_client *client, struct hfi_entry *entry);
/* NULL if the name is not in use. */
struct hfi_entry *hfi_entry_find(hf_client *client, const char *name, bool is_task_queue);

/* Finds or makes the owner. NULL if memory ran out. */
struct hfi_owner *hfi_owner_get(hf_client *client, struct hfi_owner_id id);
/* Frees the owner if it has neither a hold nor a waiter. NULL is allowed. */
void hfi_owner_put(hf_client *client, struct hfi_owner *owner);

/* Gives the waiter a new claim. False if memory ran out. */
bool hfi_claim_new(struct hfi_waiter *waiter);
/* Entering HFI_CLAIM_GONE drops a reference. */
void hfi_claim_enter(struct hfi_own_claim *claim, enum hfi_claim_state state);
void hfi_claim_unref(struct hfi_own_claim *claim);

/* The waiter whose present claim has this id, or NULL. */
struct hfi_waiter *hfi_waiter_of_claim(hf_client *client, const char *id);

static inline bool hfi_claim_is_shared(const struct hfi_own_claim *claim)
{
    return claim->stored.mode == HF_SHARED || claim->downgrades > 0;
}

static inline struct hfi_hold *hfi_hold_of_owner(const struct hfi_waiter *waiter)
{
    return waiter->owner ? waiter->owner->hold : NULL;
}

/* The thread that owns the hold, or NULL. The hold may be NULL. */
static inline struct hfi_thread *hfi_hold_thread(const struct hfi_hold *hold)
{
    return hold && hold->owner ? hold->owner->id.thread : NULL;
}

/* What a message calls a hold, before the name. */
static inline const char *hfi_noun(const struct hfi_claim *claim)
{
    return claim->delivery ? "a task of" : "the lock";
}

static inline hf_hold hfi_hold_value(const struct hfi_hold *hold)
{
    return (hf_hold){hold->claim->client, hold->serial.key, hold->token};
}

#endif
