/* What a store gives the core, and what the core gives a store.
 *
 * Every operation runs on its caller's thread, from any number of threads at once, and ends by the
 * call's deadline. It is one atomic step on the store and never waits in a lock's queue. The core
 * checks the arguments first, holds none of its own mutexes meanwhile, and puts the store's address
 * before any message. HF_UNAVAILABLE means "worth trying again".
 *
 * Requests get lost, repeated and late. Lock operations are therefore idempotent, and the core
 * resends them. */
#ifndef HOLDFAST_STORE_H
#define HOLDFAST_STORE_H

#include <holdfast/admin.h>
#include <holdfast/record.h>

#include "core/call.h"
#include "core/error.h"
#include "core/url.h"

/* A claim's id is 32 hex digits, of which the first 16 are its client's id. */
enum { HFI_CLIENT_ID_LENGTH = 16, HFI_CLAIM_ID_LENGTH = 32 };

/* The longest lease of a claim that waits. */
enum { HFI_WAIT_LEASE_MS = 5000 };

/* The start of every store's own struct. The core fills it in before open(). */
struct hfi_store {
    const struct hfi_store_ops *ops; /* open() may swap in the table of another layout */
    hf_client *client;
    const char *client_id;
    const char *space;  /* namespace= */
    bool space_given;   /* whether the URL named it */
    const char *compat; /* compat=, or NULL; open() refuses a layout that it does not have */
    int64_t lease_ms;
    int64_t timeout_ms;
};

struct hfi_claim {
    const char *name;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    hf_mode mode;
    uint32_t limit;
    const char *host; /* no spaces or control characters */
    int64_t pid;
    const char *label; /* no control characters */
    int64_t token;     /* from the latest answer; 0 before the first */
    /* For the store: one block from malloc(), set only in claim(). The core frees it. It is NULL in
     * a claim that was rebuilt from a handle. */
    void *state;
};

struct hfi_ask {
    bool queue;            /* false for a try, which leaves nothing unless it is granted */
    uint32_t tokens;       /* consecutive tokens wanted; the same in every resend */
    int64_t lease_ms;      /* if granted */
    int64_t wait_lease_ms; /* if queued */
};

/* The core presets this to one token, no lease, no retry, and the time of the call. */
struct hfi_answer {
    int64_t token;    /* the first of the claim's tokens; may be 0 while queued */
    uint32_t tokens;  /* how many were reserved */
    int64_t lease_ms; /* the claim certainly lives this long ... */
    hfi_time since;   /* ... from this time, which a store may only move back */
    bool cut_short;   /* the store can never promise this hold more than lease_ms at a time */
    int64_t retry_ms; /* if positive, resend no later than this: to poll, or as a blocker expires */
    bool unsent;      /* the request failed before it left, so the store has nothing to withdraw */
};

struct hfi_renewal {
    const struct hfi_claim *claim;
    int64_t lease_ms; /* wanted; the store lowers it if it can promise only less */
    /* Preset to HF_UNAVAILABLE. HF_OK: extended. HF_LOST: gone. HF_CANCELLED: revoked. */
    hf_status result;
};

/* Takes one name's live claims, holders first, and returns false to end the listing. The core fills
 * in `next` and replaces NULL strings. */
struct hfi_visitor {
    bool (*visit)(struct hfi_visitor *self, const char *name, hf_claim_info *claims, size_t count);
};

struct hfi_record_write {
    const char *key;
    const void *value; /* NULL to delete */
    size_t size;
    int64_t expected;
    int64_t fence;
};

struct hfi_store_ops {
    /* Claims live as long as the client's session, whatever lease they asked for. The core then
     * retries a release until it succeeds, and refuses detached locks. */
    bool session_leases;

    /* Frees what open() made, once no operation is running. It must not wait long. */
    void (*close)(struct hfi_store *store);
    /* Clears up after requests whose callers have left; see hfi_tidy_soon(). True if some of that
     * must wait for another call. NULL if the store never asks for it. */
    bool (*tidy)(struct hfi_store *store, const struct hfi_call *call);
    hf_status (*ping)(struct hfi_store *store, const struct hfi_call *call);

    /* Adds the claim to its name's queue, or finds it there and restarts its lease without ever
     * shortening it. HF_OK: granted. HF_BUSY: not yet, and the store will call hfi_wake() or has
     * set retry_ms. HF_LOST: this claim is of no more use, so the core withdraws it and makes
     * another. A failure other than HF_UNAVAILABLE ends the wait. */
    hf_status (*claim)(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                       struct hfi_answer *answer, const struct hfi_call *call);
    /* Removes the claim with this id, held or queued, and wakes those that this lets in. HF_LOST if
     * it was gone or revoked. It may run while the same claim is being renewed. */
    hf_status (*release)(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_call *call);
    /* Extends the holds that match by id and token; it never creates a claim or shortens a lease.
     * The results count even if the call fails. */
    hf_status (*renew)(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call);

    /* Visits the name if it has claims. */
    hf_status (*inspect)(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                         const struct hfi_call *call);
    /* Visits each name with claims, giving every page its own hfi_store_call(). */
    hf_status (*list)(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);
    /* As hf_break(), with token 0 for all holders. The core words HF_NOT_FOUND. */
    hf_status (*revoke)(struct hfi_store *store, const char *name, int64_t token, bool now,
                        const struct hfi_call *call);
    hf_status (*time)(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
    hf_status (*diagnose)(struct hfi_store *store, hf_warning_fn warn, void *arg,
                          const struct hfi_call *call);

    /* As in record.h. The core words HF_NOT_FOUND, HF_CONFLICT and HF_FENCED. The fence is checked
     * and remembered first, whatever follows. A write that fails is HF_UNAVAILABLE only if it
     * certainly did not apply, and otherwise HF_IN_DOUBT. */
    hf_status (*record_get)(struct hfi_store *store, const char *key, int64_t fence,
                            hf_record *record, const struct hfi_call *call);
    hf_status (*record_write)(struct hfi_store *store, const struct hfi_record_write *write,
                              int64_t *version, const struct hfi_call *call);

    /* NULL where the store has no such thing. */
    hf_status (*schema)(struct hfi_store *store, char **sql);
    const struct hfi_row_ops *rows;
    const struct hfi_collection_ops *collections;
};

/* A module NAME exports this as hfi_driver_NAME. */
struct hfi_driver {
    const char *version; /* HF_VERSION: a module works only with the library of its own release */
    size_t size;         /* of the store's struct, which the core allocates zeroed and frees */
    /* Checks the URL, taking the parameters that it knows, and sets store->ops. It does no network
     * I/O, and cleans up after its own failure. The URL lives as long as the store. */
    hf_status (*open)(struct hfi_store *store, struct hfi_url *url);
};

/* A call that ends one timeout= from now. */
HFI_API struct hfi_call hfi_store_call(const struct hfi_store *store);

/* A store may call these from any thread, until its close() returns. */

/* Tells a waiter to look again. If `token` is the one in the claim's latest answer, the waiter
 * takes that as the grant and does not ask; pass 0 when it must confirm. */
HFI_API void hfi_wake(struct hfi_store *store, const char *claim_id, int64_t token);
/* Tells the waiters for `name`, or all of them if it is NULL, to look again. */
HFI_API void hfi_wake_name(struct hfi_store *store, const char *name);
/* Renews every hold soon, because the store may have forgotten some. */
HFI_API void hfi_reconnected(struct hfi_store *store);
/* Has the watchdog call tidy() in a moment, even if the client is idle. */
HFI_API void hfi_tidy_soon(struct hfi_store *store);
/* Says that the URL does lead to a store, so its outages are worth waiting out. Until this call or
 * a first success, HF_UNAVAILABLE ends a wait at once. */
HFI_API void hfi_reached(struct hfi_store *store);
/* Says that a connection which was begun at `start` is ready, so that renewals allow for one. */
HFI_API void hfi_connected(struct hfi_store *store, hfi_time start);
HFI_API void hfi_count_round_trip(struct hfi_store *store);
HFI_API void hfi_log(struct hfi_store *store, hf_log_level level, const char *format, ...)
    HFI_PRINTF(3, 4);

#endif
