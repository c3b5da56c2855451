/* holdfast: reentrant, self-renewing, fenced locks on the store you already run.
 *
 * Unless its comment says otherwise, a function may be called from any thread, keeps none of the
 * pointers that it is given, and is neither async-signal-safe nor safe to pthread_cancel(). */
#ifndef HOLDFAST_H
#define HOLDFAST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_API __attribute__((visibility("default")))

#define HF_VERSION "0.3.0"

/* The version of the library in use, which may be later than HF_VERSION. */
HF_API const char *hf_version(void);

/* Statuses */

#define HF_ENUMERATED_STATUSES(X)                                                                  \
    X(HF_OK, 0, "ok")                                                                              \
    X(HF_BUSY, 1, "busy")                                                                          \
    X(HF_LOST, 2, "lock lost")                                                                     \
    X(HF_NOT_OWNER, 3, "not the owner")                                                            \
    X(HF_CANCELLED, 4, "cancelled")                                                                \
    X(HF_CONFLICT, 5, "version conflict")                                                          \
    X(HF_FENCED, 6, "stale token")                                                                 \
    X(HF_NOT_FOUND, 7, "not found")                                                                \
    X(HF_UNAVAILABLE, 8, "store unavailable")                                                      \
    X(HF_IN_DOUBT, 9, "the write may have applied")                                                \
    X(HF_DENIED, 10, "access denied")                                                              \
    X(HF_INVALID, 11, "invalid input")                                                             \
    X(HF_UNSUPPORTED, 12, "unsupported")                                                           \
    X(HF_NO_MEMORY, 13, "out of memory")

#define HF_STATUS_ENUMERATOR(name, value, text) name = (value),
typedef enum hf_status { HF_ENUMERATED_STATUSES(HF_STATUS_ENUMERATOR) } hf_status;
#undef HF_STATUS_ENUMERATOR

/* Only a call inside your own transaction gives this. It is no enumerator, so that a switch over
 * all the others draws no warning. To have a case for it, switch on (int)status. */
#define HF_ABORTED ((hf_status)14)

/* Every status. */
#define HF_STATUS_TABLE(X)                                                                         \
    HF_ENUMERATED_STATUSES(X)                                                                      \
    X(HF_ABORTED, 14, "the transaction must start again")

/* A few static words for a status. */
HF_API const char *hf_status_text(hf_status status);

/* One line naming the cause of this thread's latest failure. It holds no password and no control
 * character, and stays valid until the thread's next call into the library. */
HF_API const char *hf_last_error(void);

/* Limits */

#define HF_NAME_MAX 255       /* bytes in a name, key or label: UTF-8 without control characters */
#define HF_VALUE_MAX 524288   /* bytes in a stored value */
#define HF_PASSWORD_MAX 16384 /* bytes from password_file= or a callback */
#define HF_LEASE_MIN_MS 500
#define HF_LEASE_MAX_MS 86400000

/* Reads a duration such as "500ms", "30s", "1h30m", "1d" or "0.5" (seconds). HF_INVALID if the
 * text is anything else. */
HF_API hf_status hf_parse_duration(const char *text, int64_t *ms);

/* Clients */

typedef struct hf_client hf_client;

typedef enum hf_log_level { HF_LOG_DEBUG, HF_LOG_INFO, HF_LOG_WARNING } hf_log_level;

/* Runs on a thread of the client's own, one message at a time, and must not call the library. If it
 * falls 1,024 messages behind, more are dropped and counted. hf_close() delivers what remains. */
typedef void (*hf_log_fn)(hf_log_level level, const char *message, void *arg);

/* The start of the warning that a wait's requests have all failed for the URL's timeout=. The cause
 * follows. It comes once in an outage, and at most once more for each wait that begins later. */
#define HF_LOG_STILL_WAITING "still waiting for the store: "

/* The start of the warning that a renewal has failed, and will be tried again. The cause follows.
 */
#define HF_LOG_CANNOT_RENEW "cannot renew: "

typedef enum hf_loss_cause {
    HF_LOSS_EXPIRED,       /* its lease ran out before the store confirmed a renewal */
    HF_LOSS_GONE,          /* the store no longer had it */
    HF_LOSS_BROKEN,        /* by hf_break() */
    HF_LOSS_MAX_HOLD,      /* it reached max_hold_ms */
    HF_LOSS_THREAD_EXITED, /* the thread that owned it */
    HF_LOSS_CAUSES = 8     /* the length of an array by cause, with room for more */
} hf_loss_cause;

typedef enum hf_activity_kind {
    HF_ACTIVITY_GRANT,   /* re-entry does not count */
    HF_ACTIVITY_RELEASE, /* the last unlock, or hf_close(); one follows each grant, lost or not */
    HF_ACTIVITY_LOSS
} hf_activity_kind;

/* It lives until the callback returns, and may gain fields at the end. */
typedef struct hf_activity {
    hf_activity_kind kind;
    const char *name;
    int64_t token;
    int64_t duration_us; /* of the wait, for a grant; otherwise of the hold so far */
    hf_loss_cause cause; /* of a loss */
} hf_activity;

/* Runs on a thread of the client's own, in order, and must not call the library. If it falls 65,536
 * reports behind, more are dropped and counted in hf_info(). hf_close() delivers what remains, on
 * its caller's thread. */
typedef void (*hf_activity_fn)(const hf_activity *activity, void *arg);

/* It lives until the callback returns, and may gain fields at the end. */
typedef struct hf_login {
    const char *host;   /* or a socket's path; NULL if the driver finds the server by itself */
    int port;           /* 0 for a socket, or for the store's default */
    const char *user;   /* the URL's, or NULL */
    int64_t timeout_ms; /* what is left of the request that needs the connection */
} hf_login;

/* Writes a password and a NUL, `size` bytes at most, to `password`, which the library wipes.
 *
 * It runs before each attempt to connect, on the thread that needs the connection: yours or the
 * library's, and maybe several at once. It must not call the library. Nothing interrupts it, and
 * meanwhile a wait cannot end nor a renewal leave, so keep a token at hand rather than fetch one.
 *
 * If it fails, the last password that a server accepted is tried. Without one, the request fails:
 * with HF_UNAVAILABLE if the callback returned that, and otherwise with HF_DENIED. */
typedef hf_status (*hf_password_fn)(const hf_login *login, char *password, size_t size, void *arg);

typedef struct hf_client_options {
    size_t size;              /* set by HF_CLIENT_OPTIONS_INIT */
    int64_t lease_ms;         /* overrides the URL's lease= */
    int64_t default_lease_ms; /* applies if nothing else gives a lease; 0 means 30 s */
    hf_log_fn log;
    void *log_arg;
    hf_activity_fn on_activity; /* is told of each grant, release and loss */
    void *on_activity_arg;
    /* If not 0, a call that waits keeps trying a store that has never answered, for as long as its
     * wait. Otherwise such a store is HF_UNAVAILABLE within timeout=, as it always is for a try. */
    int64_t wait_for_store;
    hf_password_fn password; /* overrides the URL's password and password_file= */
    void *password_arg;
} hf_client_options;

/* clang-format off */
#define HF_CLIENT_OPTIONS_INIT \
    {sizeof(hf_client_options), 0, 0, NULL, NULL, NULL, NULL, 0, NULL, NULL}
/* clang-format on */

/* Checks the URL and makes a client, without waiting for the server. A NULL url means the
 * configured store: $HOLDFAST_STORE, $XDG_CONFIG_HOME/holdfast/store, /etc/holdfast/store, or else
 * this user's SQLite file. On failure *client is NULL.
 *
 * After fork(), the child's copy of a client fails every call with HF_INVALID. */
HF_API hf_status hf_open(const char *url, hf_client **client);

/* hf_open() with options, which may be NULL. */
HF_API hf_status hf_open_with(const char *url, const hf_client_options *options,
                              hf_client **client);

/* Reaches the store, within the URL's timeout=. */
HF_API hf_status hf_ping(hf_client *client);

/* Ends every call on the client, now and later, with HF_CANCELLED; a write of data that has already
 * been sent may instead succeed or be HF_IN_DOUBT. Its holds are still renewed, and the calls that
 * take a hold still work, as do hf_run_end(), hf_info() and hf_close(). It may race with any call.
 * NULL is allowed. */
HF_API void hf_shutdown(hf_client *client);

/* Releases what is still held and frees the client. It must not race with other calls on that
 * client, but may be called from on_lost. NULL is allowed. */
HF_API void hf_close(hf_client *client);

#define HF_HISTOGRAM_BUCKETS 40

/* buckets[0] counts the durations below 1 microsecond, and buckets[i] the others below 2 to the
 * power i. The last also counts all that are longer. */
typedef struct hf_histogram {
    uint64_t count;
    uint64_t sum_us;
    uint64_t buckets[HF_HISTOGRAM_BUCKETS];
} hf_histogram;

typedef struct hf_client_info {
    size_t size;       /* set by HF_CLIENT_INFO_INIT */
    const char *store; /* the URL without credentials or parameters; lives as long as the client */
    int64_t lease_ms;  /* the lease of a lock that names none */
    int is_default;    /* nothing was configured, so this is the one-user SQLite file */
    uint64_t grants;   /* holds granted; re-entry does not count */
    uint64_t waits;    /* calls that had to queue */
    uint64_t renewals; /* leases extended */
    uint64_t losses;
    uint64_t round_trips;
    const char *space; /* the URL's namespace=, or its default; lives as long as the client */
    /* Where the URL was found: "$HOLDFAST_STORE", a file's path, or a few words on the default
     * store. NULL if the program gave it. Lives as long as the client. */
    const char *origin;
    uint64_t holds;           /* now, lost or not, that have yet to be unlocked */
    uint64_t waiters;         /* now: locks that were asked for and have no result yet */
    uint64_t failed_renewals; /* attempts to extend a lease that got no answer, or an error */
    uint64_t losses_by_cause[HF_LOSS_CAUSES];
    uint64_t dropped_reports;  /* that on_activity was too slow for */
    hf_histogram wait_time;    /* of each lock call, granted or not; re-entry does not count */
    hf_histogram hold_time;    /* from each grant to its last unlock */
    hf_histogram request_time; /* of each claim, release or renewal, or batch of them */
    int64_t timeout_ms;        /* the URL's timeout=, or its default */
} hf_client_info;

/* clang-format off */
#define HF_CLIENT_INFO_INIT \
    {sizeof(hf_client_info), NULL, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, 0, 0, 0, {0}, 0, \
     {0, 0, {0}}, {0, 0, {0}}, {0, 0, {0}}, 0}
/* clang-format on */

/* The client's settings, and its counters since it was opened. Answers from memory. */
HF_API hf_status hf_info(hf_client *client, hf_client_info *info);

/* Cancelling waits */

typedef struct hf_cancel hf_cancel;

/* Makes a cancel, with which another thread or a signal handler can end the waits that are given
 * it. Free it with hf_cancel_free(). */
HF_API hf_status hf_cancel_new(hf_cancel **cancel);

/* Ends every wait that uses `cancel`, now or later, with HF_CANCELLED. Async-signal-safe. */
HF_API void hf_cancel_fire(hf_cancel *cancel);

/* Frees a cancel. Call once no wait uses it and nothing more will fire it; a call that has just
 * ended a wait need not have returned. NULL is allowed. */
HF_API void hf_cancel_free(hf_cancel *cancel);

/* Locks */

/* A value to copy freely; there is nothing to free. Its fields are private. Each use is checked, so
 * a stale or zeroed hold gives HF_NOT_OWNER. */
typedef struct hf_hold {
    hf_client *private_client;
    uint64_t private_serial;
    int64_t private_token;
} hf_hold;

typedef enum hf_mode { HF_EXCLUSIVE, HF_SHARED } hf_mode;

#define HF_TRY 0             /* any wait of zero or less: ask once and never queue */
#define HF_FOREVER INT64_MAX /* wait without limit */

#define HF_PERMITS_MAX 64 /* the most seats that one hold can take */

#define HF_OWNER_THREAD 0          /* the calling thread; its exit stops the renewals */
#define HF_OWNER_UNIQUE UINT64_MAX /* never re-enters, and any thread may unlock */

/* Runs at most once for a hold, on a library thread that runs one callback at a time. It may unlock
 * holds: hf_unlock() there leaves the release to the background rather than make the next callback
 * late. Anything else that it waits for does delay the client's other callbacks.
 *
 * The hold's last hf_unlock() waits for it to return, unless it is itself waiting for the caller,
 * as when two callbacks unlock each other's holds. It never starts after that unlock. */
typedef void (*hf_lost_fn)(hf_hold hold, void *arg);

typedef struct hf_lock_options {
    size_t size; /* set by HF_LOCK_OPTIONS_INIT */
    hf_mode mode;
    uint32_t limit;      /* with HF_SHARED, the most holders at once; 0 for any number */
    int64_t lease_ms;    /* 0 for the client's */
    int64_t max_hold_ms; /* renew no further than this; 0 for no limit */
    uint64_t owner;      /* one of HF_OWNER_*, or a key of your own that any thread may use */
    const char *label;   /* shown to others; NULL for the program's or script's name */
    hf_lost_fn on_lost;
    void *on_lost_arg;
    hf_cancel *cancel;
    /* If this process dies, the store keeps the lock this long from the last renewal, in place of
     * the lease. The hold is renewed and lost as its lease says. HF_UNSUPPORTED on ZooKeeper. */
    int64_t keep_ms;
    /* How many of the limit's seats to take, all at once or none; 0 for 1. At most the limit, and
     * HF_PERMITS_MAX. Re-entry may ask for no more than the hold has. */
    int64_t permits;
} hf_lock_options;

/* clang-format off */
#define HF_LOCK_OPTIONS_INIT \
    {sizeof(hf_lock_options), HF_EXCLUSIVE, 0, 0, 0, HF_OWNER_THREAD, NULL, NULL, NULL, NULL, 0, 0}
/* clang-format on */

/* Takes the lock `name`, waiting up to wait_ms behind the claims that reached the store first. The
 * threads of a client that want it exclusively share claims, so they keep their order among
 * themselves, but only roughly against other clients. `options` may be NULL. Only HF_OK means held,
 * and each HF_OK needs one hf_unlock(), even after the lock is lost.
 *
 * HF_BUSY: others hold it, and the wait is over. HF_UNAVAILABLE: the store was still failing when
 * the wait ended, or this client has never reached it and does not wait_for_store.
 *
 * A silent store can make the call outlast its wait, since only an answer tells "busy" from "down":
 * a try by up to the URL's timeout=, and any other wait by up to 1 s. options->cancel sets a
 * limit of your own, and <holdfast/async.h> never blocks.
 *
 * An owner that already holds the name re-enters: it gets the same hold one level deeper, with the
 * options of the outermost call. Re-entering a lost hold is HF_LOST, and asking for HF_EXCLUSIVE
 * inside one's own shared hold is HF_INVALID. */
HF_API hf_status hf_lock(hf_client *client, const char *name, int64_t wait_ms,
                         const hf_lock_options *options, hf_hold *hold);

/* Takes all of `names` or none, in an order that cannot deadlock with other calls of this function.
 * holds[i] belongs to names[i]; a name given twice is entered twice. HF_LOST if one was lost while
 * waiting for the rest. */
HF_API hf_status hf_lock_all(hf_client *client, const char *const *names, size_t count,
                             int64_t wait_ms, const hf_lock_options *options, hf_hold *holds);

/* Leaves one level, and at the outermost releases the lock. Only HF_NOT_OWNER leaves the hold as it
 * was. HF_LOST: the lock was lost before now, so the work was not protected to its end.
 * HF_UNAVAILABLE: the store did not confirm the release, which is retried in the background. A
 * silent store blocks the call for up to the URL's timeout=.
 *
 * Any thread may unlock the hold of a thread that has exited, once that hold is lost. */
HF_API hf_status hf_unlock(hf_hold hold);

/* Unlocks each of `holds`, and returns HF_LOST if any was lost, or else the first failure. */
HF_API hf_status hf_unlock_all(const hf_hold *holds, size_t count);

/* The fencing token, which rises from each exclusive hold of a name to the next. Pass it to the
 * resource that you protect, so that it can refuse a holder that was paused past its lease. */
HF_API int64_t hf_token(hf_hold hold);

/* Says whether the lock is still held: HF_OK while the lock is certainly held, and HF_LOST ever
 * after. Answers from memory. */
HF_API hf_status hf_check(hf_hold hold);

/* How long the lock stays held if no renewal succeeds; 0 once it is lost or unlocked. */
HF_API int64_t hf_remaining_ms(hf_hold hold);

/* The hold's mode; HF_SHARED once it is unlocked. */
HF_API hf_mode hf_mode_of(hf_hold hold);

/* The length of the hold's lease, which a store may have cut short; 0 once it is unlocked. */
HF_API int64_t hf_lease_ms(hf_hold hold);

/* A descriptor that becomes and stays readable when the lock is lost, or -1 on failure. The library
 * closes it at the last unlock. */
HF_API int hf_lost_fd(hf_hold hold);

/* Renews now, on this thread. The library renews by itself; call this before work that needs a
 * whole lease ahead of it, because a hold granted after a wait may start with 2.4 s. */
HF_API hf_status hf_renew(hf_hold hold);

/* Changes the label that others see; NULL for the program's name. Any thread may call it. After
 * HF_UNAVAILABLE the store may have either label. */
HF_API hf_status hf_set_label(hf_hold hold, const char *label);

/* Makes an exclusive hold shared, with no moment at which it is not held, and lets in the shared
 * claims that wait ahead of any exclusive one. `limit` is as in hf_lock_options. The hold keeps its
 * token and its lease, and needs the same one hf_unlock(). Only its owner may call this.
 *
 * Three failures leave the hold as it was: HF_NOT_OWNER; HF_INVALID, if it is re-entered; and
 * HF_UNSUPPORTED, for a store or layout that cannot do it. After any other, such as HF_IN_DOUBT, or
 * HF_INVALID because shared claims have another limit, it counts as shared, though it may still
 * keep readers out. hf_mode_of() tells which. The call is safe to repeat. */
HF_API hf_status hf_downgrade(hf_hold hold, uint32_t limit);

#ifdef __cplusplus
}
#endif

#endif
