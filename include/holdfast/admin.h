/* What operators need: see who holds a lock, break it, and check the store's set-up.
 *
 * Callbacks run on the calling thread and must not use the client. What they are given lives until
 * they return, and its structs may gain fields at the end. */
#ifndef HOLDFAST_ADMIN_H
#define HOLDFAST_ADMIN_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A holder or a waiter. Another client wrote its strings, so they may hold any bytes; they are
 * empty, never NULL, when unknown. */
typedef struct hf_claim_info {
    const struct hf_claim_info *next;
    const char *id;
    hf_mode mode;
    uint32_t limit;
    int held;
    int revoked;
    int64_t token;         /* 0 if unknown */
    int64_t held_ms;       /* -1 if unknown or waiting */
    int64_t lease_left_ms; /* -1 if unknown */
    const char *host;
    int64_t pid; /* 0 if unknown */
    const char *label;
    const char *user; /* whom its process runs as: a name, or else a number */
    uint32_t permits; /* the seats of the limit that it holds or waits for; at least 1 */
} hf_claim_info;

typedef struct hf_lock_info {
    const char *name;
    size_t holders;
    size_t waiters;
    const hf_claim_info *claims; /* the holders, then the waiters in order */
} hf_lock_info;

/* Returns 0 to go on, and anything else to stop. */
typedef int (*hf_lock_info_fn)(const hf_lock_info *lock, void *arg);

/* Calls `visit` once with the claims on `name`. HF_NOT_FOUND, and no call, if there are none.
 *
 * Waiters in one client share a claim on the store. Those of this client that have none of their
 * own come last, with an empty id. Its own hold shows its present token, but for other clients the
 * store knows only the first token of a claim that is passed along. */
HF_API hf_status hf_inspect(hf_client *client, const char *name, hf_lock_info_fn visit, void *arg);

/* Calls `visit` for each lock in use whose name starts with `prefix` (NULL for all), in no set
 * order. It reads the store a page at a time, so the result is not a snapshot, and on Redis, or
 * with compat=etcd, a name may come twice. */
HF_API hf_status hf_list(hf_client *client, const char *prefix, hf_lock_info_fn visit, void *arg);

typedef enum hf_name_kind {
    HF_NAMES_LOCKS, /* those in use */
    HF_NAMES_JOBS   /* the scheduled jobs that have a history: see <holdfast/once.h> */
} hf_name_kind;

/* Returns 0 to go on, and anything else to stop. */
typedef int (*hf_name_fn)(const char *name, void *arg);

/* As hf_list(), for the names of one kind. It creates no table on a SQL store that has none, and
 * passes over a name that it cannot read. */
HF_API hf_status hf_names(hf_client *client, hf_name_kind kind, const char *prefix,
                          hf_name_fn visit, void *arg);

#define HF_BREAK_ALL 1u /* every holder, whatever its token */
#define HF_BREAK_NOW 2u /* remove the hold at once, although its holder may still be at work */

/* Revokes the hold that hf_inspect() shows with `token`. Its holder learns of the loss at its next
 * renewal, and the successor starts once that holder unlocks or its lease runs out. HF_NOT_FOUND if
 * nothing matches; HF_UNSUPPORTED if the store can only do HF_BREAK_NOW. */
HF_API hf_status hf_break(hf_client *client, const char *name, int64_t token, unsigned flags);

/* hf_break(), which tells the holder this process's user and host, with a reason as well: up to
 * HF_NAME_MAX bytes, or NULL or empty for none. The holder finds them in the message of its unlock.
 *
 * The note is kept in a record, and failing to write it does not prevent the break. After HF_OK,
 * *noted is then 0 and hf_last_error() says why. `noted` may be NULL. */
HF_API hf_status hf_break_with_reason(hf_client *client, const char *name, int64_t token,
                                      unsigned flags, const char *reason, int *noted);

/* The label that a command gets by default, for a hold that you take on its behalf. `argv` ends
 * with NULL. The label is the name of the program, or of the script that an interpreter or a
 * wrapper such as env or sudo would run, and never another argument. */
HF_API hf_status hf_command_label(char *const argv[], char label[HF_NAME_MAX + 1]);

/* The store's wall clock, in milliseconds since 1970 UTC. On etcd it may be a second behind. */
HF_API hf_status hf_store_time(hf_client *client, int64_t *unix_ms);

typedef void (*hf_warning_fn)(const char *problem, const char *mend, void *arg);

/* Calls `warn` for each setting of the store that could break a promise. */
HF_API hf_status hf_diagnose(hf_client *client, hf_warning_fn warn, void *arg);

/* The SQL that creates what the client needs, for the caller to free(). It does not reach the
 * store. HF_UNSUPPORTED unless the store is a SQL database. */
HF_API hf_status hf_schema(hf_client *client, char **sql);

#ifdef __cplusplus
}
#endif

#endif
