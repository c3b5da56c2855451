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
#include <string.h>

#include "base/atomic.h"
#include "base/call.h"
#include "base/error.h"
#include "base/url.h"
#include "net/pool.h"

/* A claim's id is 32 hex digits, of which the first 16 are its client's id. */
enum { HFI_CLIENT_ID_LENGTH = 16, HFI_CLAIM_ID_LENGTH = 32 };

/* The longest lease of a claim that waits. */
enum { HFI_WAIT_LEASE_MS = 5000 };

struct hfi_store;

/* How a store reaches the core. The functions at the end of this file call these. */
struct hfi_store_hooks {
    void (*wake)(struct hfi_store *store, const char *claim_id, int64_t token);
    void (*wake_name)(struct hfi_store *store, const char *name);
    void (*reconnected)(struct hfi_store *store);
    void (*tidy_soon)(struct hfi_store *store);
    void (*changed)(struct hfi_store *store, const char *name);
};

/* The start of every store's own struct. The core fills it in before open(). */
struct hfi_store {
    const struct hfi_store_ops *ops; /* open() may swap in the table of another layout */
    const char *client_id;
    const char *space;  /* namespace= */
    bool space_given;   /* whether the URL named it */
    const char *compat; /* compat=, or NULL; open() refuses a layout that it does not have */
    int64_t lease_ms;
    int64_t timeout_ms;
    int64_t at_least_ms; /* at_least=, or 0: see at_least.h */
    bool is_default;     /* nothing was configured, so this is the one-user SQLite file */

    /* For login.h. */
    const char *file; /* the store file that gave the URL, or NULL */
    hf_password_fn password;
    void *password_arg;
    struct hfi_login *logins;
    hfi_atomic_time rotating_until;

    /* For the functions at the end of this file. */
    const struct hfi_store_hooks *hooks;
    hf_client *client;
    struct hfi_log *log; /* NULL without a log callback */
    hf_cancel *shutdown; /* fired by hf_shutdown() */
    atomic_bool reached;
    hfi_atomic_int64 connect_ms; /* what the latest connection took */
    hfi_atomic_uint64 round_trips;
};

struct hfi_claim {
    const char *name;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    hf_mode mode;
    uint32_t limit;
    uint32_t permits; /* see seats.h if this is above 1 */
    /* The host's name, a NUL, and the user's, neither with spaces or control characters. Earlier
     * releases store no user, and read only as far as the NUL. */
    const char *host;
    size_t host_size; /* of all three */
    int64_t pid;
    const char *label; /* no control characters */
    int64_t token;     /* from the latest answer; 0 before the first */
    /* For the store: one block from malloc(), set only in claim(). The core frees it. It is NULL in
     * a claim that was rebuilt from a handle. */
    void *state;
    struct hfi_delivery *delivery; /* NULL for a lock: see task.h */
};

/* The user that follows the first NUL in `size` stored bytes, or "". A NUL must follow them. */
static inline const char *hfi_stored_user(const char *stored, size_t size)
{
    const char *end = stored ? memchr(stored, '\0', size) : NULL;
    return end ? end + 1 : "";
}

/* A keyed claim's id starts with this, and not with a client's: see lock/keyed.h. Any number of
 * clients may send it, so claim() must find it in the queue even while its token is 0. */
#define HFI_KEYED_PREFIX "00000000"

static inline bool hfi_claim_is_keyed(const struct hfi_claim *claim)
{
    return strncmp(claim->id, HFI_KEYED_PREFIX, sizeof HFI_KEYED_PREFIX - 1) == 0 &&
           !claim->delivery;
}

struct hfi_ask {
    bool queue;            /* false for a try, which leaves nothing unless it is granted */
    uint32_t tokens;       /* consecutive tokens wanted; the same in every resend */
    int64_t lease_ms;      /* if granted */
    int64_t wait_lease_ms; /* if queued */
    bool alone;            /* the client has no hold and no other waiter, so it may rest */
    bool detached;         /* this client will leave the hold on the store, and not renew it */
    hfi_time deadline;     /* when a wait ends, for which an answer from memory will not do */
};

/* The core presets this to one token, no lease, no retry, and the time of the call. */
struct hfi_answer {
    int64_t token;    /* the first of the claim's tokens; may be 0 while queued */
    int64_t lease_ms; /* the claim certainly lives this long ... */
    hfi_time since;   /* ... from this time, which a store may only move back */
    int64_t retry_ms; /* if positive, resend no later than this: to poll, or as a blocker expires */
    int64_t rest_ms;  /* if positive, resend then and no sooner, even after a failure */
    uint32_t tokens;  /* how many were reserved */
    bool cut_short;   /* the store can never promise this hold more than lease_ms at a time */
    bool unsent;      /* the request failed before it left, so the store has nothing to withdraw */
    bool from_memory; /* the server was not asked, so this does not show that it is up */
};

enum hfi_step_kind { HFI_STEP_CLAIM, HFI_STEP_RELEASE };

/* One claim's part in a batch. */
struct hfi_step {
    enum hfi_step_kind kind;
    struct hfi_claim *claim;
    struct hfi_ask ask;       /* not for a release */
    struct hfi_answer answer; /* nor is this */
    hf_status status;         /* preset to HF_UNAVAILABLE; set it with hfi_step_end() */
    bool look_again;          /* see keep_waiting() */

    /* Private to hfi_step_end() and the core. */
    bool resent;
    bool sent_before; /* the first attempt may have reached the store */
    char *message;
};

enum hfi_renewal_result {
    HFI_RENEWAL_UNKNOWN, /* the preset: there was no answer */
    HFI_RENEWAL_EXTENDED,
    HFI_RENEWAL_GONE,
    HFI_RENEWAL_REVOKED
};

struct hfi_renewal {
    const struct hfi_claim *claim;
    int64_t lease_ms; /* wanted; the store lowers it if it can promise only less */
    enum hfi_renewal_result result;
    bool detached; /* as in struct hfi_ask */
};

/* What a holder changes about its own claim. A field that is zeroed changes nothing. */
struct hfi_amendment {
    const char *label;
    bool share;       /* makes it shared, and grants the waiters that this lets in */
    uint32_t limit;   /* with `share` */
    int64_t lease_ms; /* ends the lease this long from now, even if that shortens it */

    int64_t renewed_ms; /* with `share`: the lease that the holder goes on counting on */
};

/* The most that one call of batch(), keep_waiting() or renew() is given. */
enum { HFI_BATCH_MAX = 256 };

/* Takes one name's live claims, holders first, and returns false to end the listing. The core fills
 * in `next` and replaces NULL strings. */
struct hfi_visitor {
    bool (*visit)(struct hfi_visitor *self, const char *name, hf_claim_info *claims, size_t count);
    int64_t *unreadable; /* if not NULL, list() counts there the locks that it would fail for */
};

/* Takes a name as it is stored, which the core checks, and returns false to end the listing. It may
 * use the store. */
struct hfi_name_visitor {
    bool (*visit)(struct hfi_name_visitor *self, const char *name);
};

struct hfi_record_write {
    const char *key;
    const void *value; /* NULL to delete */
    size_t size;
    int64_t expected;
    int64_t fence;
};

struct hfi_store_ops {
    /* A claim stays until it is released, however long ago it was renewed. The core then releases
     * a lost hold itself, and retries any release until it succeeds. */
    bool claims_never_expire;
    /* A claim ends with the process that made it, so the core refuses detached locks. */
    bool claims_end_with_process;
    /* Every hold gets the lease in the store's answer, whatever it asked for. */
    bool sets_the_lease;
    /* claim() and release() take all the seats of a claim with several permits, keyed or not. No
     * other operation is given such a claim: see seats.h. */
    bool has_permits;
    /* claim() may say HF_BUSY without a request: see `deadline` and `from_memory`. */
    bool answers_from_memory;
    /* How many batches are worth having in flight to one shard; 0 for 4. Without batch(), a batch
     * is one claim or release. */
    unsigned batches_at_once;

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
    /* Takes the claim with this id out of the queue if it still waits, and never touches a hold.
     * If this is NULL, such a claim is left to expire. */
    hf_status (*withdraw)(struct hfi_store *store, const struct hfi_claim *claim,
                          const struct hfi_call *call);
    /* Extends the holds that match by id and token; it never creates a claim or shortens a lease.
     * The results count even if the call fails. */
    hf_status (*renew)(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call);

    /* The next three may be NULL. The first two fail only for what has kept them from ending some
     * steps: those keep their preset status, and the core gives them the call's status and message.
     * A failure that concerns one name belongs in its step, and must not fail the others. */

    /* Does for each step what claim() or release() would, each one atomically, in as few round
     * trips as it can. No claim comes twice, but a name may: such steps apply in the order given.
     * The releases come first. There are two steps or more, mostly of one shard. */
    hf_status (*batch)(struct hfi_store *store, struct hfi_step *steps, size_t count,
                       const struct hfi_call *call);
    /* A cheap stand-in for resending claims whose latest answer was "queued"; it never creates one.
     * It ends each step with HF_BUSY. For a claim that is plainly still waiting, it leaves at least
     * half of ask.wait_lease_ms to run, and sets the answer's lease_ms and retry_ms as claim()
     * would. For any other (granted, gone, or behind a claim that has expired) it sets look_again,
     * and the core then resends that claim. There is one step or more. */
    hf_status (*keep_waiting)(struct hfi_store *store, struct hfi_step *steps, size_t count,
                              const struct hfi_call *call);
    /* A small number for the server that has the name, or 0 if that is unknown. The core keeps each
     * shard's batches and renewals apart, so that a silent one delays no other. Unlike the rest,
     * this runs under the core's mutex: it must answer from memory and take no mutex. */
    unsigned (*shard_of)(struct hfi_store *store, const char *name);

    /* Changes the hold that matches by id and token, and is safe to repeat. HF_LOST if it is gone
     * or revoked. NULL, or HF_UNSUPPORTED, where the layout cannot; HF_INVALID if shared claims
     * have another limit. After those two failures an exclusive hold must still be exclusive. A
     * late copy of a new lease could undo a renewal, so one that got no answer is HF_IN_DOUBT. */
    hf_status (*amend)(struct hfi_store *store, const struct hfi_claim *claim,
                       const struct hfi_amendment *amendment, const struct hfi_call *call);

    /* Comes before each inspect() of a watched name, and asks for hfi_changed() at the next change
     * to its claims, whoever makes it. It is cheap if that is already arranged. *poll_ms is how
     * soon the core looks again unprompted, and is preset for a store that cannot push. A server
     * that refuses to push is no failure. Both may be NULL, and neither runs twice at once for one
     * name. */
    hf_status (*watch)(struct hfi_store *store, const char *name, int64_t *poll_ms,
                       const struct hfi_call *call);
    /* Follows the name's last watch. It must not wait for the server. */
    void (*unwatch)(struct hfi_store *store, const char *name);

    /* Visits the name if it has claims. */
    hf_status (*inspect)(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                         const struct hfi_call *call);
    /* For a store that is polled, in place of watch() and of inspect() for watched names: visits
     * those of the names that have claims, in one request. Unless `with_waiters` is set, only the
     * holders are wanted. *poll_ms is as in watch(). May be NULL. */
    hf_status (*inspect_many)(struct hfi_store *store, const char *const *names, size_t count,
                              bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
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
     * certainly did not apply, and otherwise HF_IN_DOUBT. All are NULL without records. */
    hf_status (*record_get)(struct hfi_store *store, const char *key, int64_t fence,
                            hf_record *record, const struct hfi_call *call);
    /* record_get() without a fence, for a wait that polls. A store that is short of connections
     * keeps none for it, and sets *rest_ms to the pause that it needs. May be NULL. */
    hf_status (*record_poll)(struct hfi_store *store, const char *key, hf_record *record,
                             int64_t *rest_ms, const struct hfi_call *call);
    hf_status (*record_write)(struct hfi_store *store, const struct hfi_record_write *write,
                              int64_t *version, const struct hfi_call *call);
    /* Visits the keys that start with `prefix`, in pages as list() does, and creates nothing. A key
     * may come twice, and its record may be absent. */
    hf_status (*record_keys)(struct hfi_store *store, const char *prefix,
                             struct hfi_name_visitor *visitor);

    /* NULL where the store has no such thing. */
    hf_status (*schema)(struct hfi_store *store, char **sql);
    /* HF_NOT_FOUND if the tables of locks are missing, which list() would create. */
    hf_status (*find_schema)(struct hfi_store *store, const struct hfi_call *call);
    const struct hfi_row_ops *rows;
    const struct hfi_collection_ops *collections;
    const struct hfi_task_ops *tasks;
};

/* A module NAME exports this as hfi_driver_NAME. */
struct hfi_driver {
    const char *version; /* HF_VERSION: a module works only with the library of its own release */
    size_t size;         /* of the store's struct, which the core allocates zeroed and frees */
    /* Checks the URL, taking the parameters that it knows, and sets store->ops. It does no network
     * I/O, and cleans up after its own failure. The URL lives as long as the store. A SQL
     * driver also takes a NULL one: that store has only `rows`, for the caller's own connection,
     * and needs no closing. */
    hf_status (*open)(struct hfi_store *store, struct hfi_url *url);
};

/* While set, hf_shutdown() does not end this thread's calls: they finish work that is under way. */
void hfi_ignore_shutdown(bool ignore);
bool hfi_ignores_shutdown(void);

/* A call that ends one timeout= from now, or at hf_shutdown(). */
HFI_API struct hfi_call hfi_store_call(const struct hfi_store *store);

/* The same for clean-up and background work, which hf_shutdown() must not end. */
static inline struct hfi_call hfi_store_own_call(const struct hfi_store *store, hf_cancel *cancel)
{
    return (struct hfi_call){.deadline = hfi_after(hfi_now(), store->timeout_ms), .cancel = cancel};
}

/* Sets a step's status. A failure takes a copy of the thread's error message. */
HFI_API void hfi_step_end(struct hfi_step *step, hf_status status);

/* A store may call these from any thread, until its close() returns. */

/* Tells a waiter to look again. If `token` is the one in the claim's latest answer, the waiter
 * takes that as the grant and does not ask; pass 0 when it must confirm. */
static inline void hfi_wake(struct hfi_store *store, const char *claim_id, int64_t token)
{
    store->hooks->wake(store, claim_id, token);
}

/* Tells the waiters for `name`, or all of them if it is NULL, to look again. */
static inline void hfi_wake_name(struct hfi_store *store, const char *name)
{
    store->hooks->wake_name(store, name);
}

/* Tells those who watch `name`, or every name if it is NULL, to look again. */
static inline void hfi_changed(struct hfi_store *store, const char *name)
{
    store->hooks->changed(store, name);
}

/* Renews every hold soon, because the store may have forgotten some. */
static inline void hfi_reconnected(struct hfi_store *store)
{
    store->hooks->reconnected(store);
}

/* Has the core call tidy() shortly, even if the client is idle. */
static inline void hfi_tidy_soon(struct hfi_store *store)
{
    store->hooks->tidy_soon(store);
}

/* Says that the URL does lead to a store, so its outages are worth waiting out. Until this call or
 * a first success, HF_UNAVAILABLE ends a wait at once. */
static inline void hfi_reached(struct hfi_store *store)
{
    if (!store->reached)
        store->reached = true;
}

/* Whether a failure may pass by itself, for a store that has been `reached` or whose password is
 * `rotating`: see login.h. */
static inline bool hfi_may_be_outage(hf_status status, bool reached, bool rotating)
{
    return (status == HF_UNAVAILABLE && reached) || (status == HF_DENIED && rotating);
}

/* Says that a connection which was begun at `start` is ready, so that renewals allow for one. */
static inline void hfi_connected(struct hfi_store *store, hfi_time start)
{
    store->connect_ms = (hfi_now() - start) / HFI_MS;
}

static inline void hfi_count_round_trip(struct hfi_store *store)
{
    atomic_fetch_add_explicit(&store->round_trips, 1, memory_order_relaxed);
}

HFI_API void hfi_log(struct hfi_store *store, hf_log_level level, const char *format, ...)
    HFI_PRINTF(3, 4);

/* The listener for a pool whose owner is a store. It makes the calls above that each event needs.
 */
HFI_API void hfi_store_pool_event(void *owner, enum hfi_pool_event event, hfi_time began);

#endif
