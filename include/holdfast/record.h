/* Versioned records: optimistic locking on any store.
 *
 * A record is a value under a key. Each write gives it a new positive version that the key has
 * never had, even before a delete. Keys follow the rules for lock names, but are unrelated to them.
 *
 * Each call takes a `fence`: 0, or the token of an exclusive hold. A record remembers the highest
 * fence that it has seen, even while it is absent, and answers a lower one with HF_FENCED. All the
 * fences given for one key must be tokens of one lock. A call with no fence is never refused.
 *
 * A write whose reply was lost, or that the store's replicas did not confirm, returns HF_IN_DOUBT
 * and is not repeated. */
#ifndef HOLDFAST_RECORD_H
#define HOLDFAST_RECORD_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_VERSION_ABSENT 0 /* expect no record */
#define HF_VERSION_ANY (-1) /* write whatever is there */

typedef struct hf_record {
    void *value; /* from malloc(), followed by a NUL that `size` does not count */
    size_t size;
    int64_t version;
} hf_record;

/* Reads a record; the caller frees record->value. On failure, HF_NOT_FOUND included, *record is
 * zeroed, which makes its version HF_VERSION_ABSENT. */
HF_API hf_status hf_record_get(hf_client *client, const char *key, int64_t fence,
                               hf_record *record);

/* Writes a record if its version is `expected`, and is otherwise HF_CONFLICT. The new version goes
 * to *version, unless that is NULL. */
HF_API hf_status hf_record_put(hf_client *client, const char *key, const void *value, size_t size,
                               int64_t expected, int64_t fence, int64_t *version);

/* Deletes a record if its version is `expected`, and is otherwise HF_CONFLICT. HF_NOT_FOUND if it
 * is absent and `expected` allows that. */
HF_API hf_status hf_record_delete(hf_client *client, const char *key, int64_t expected,
                                  int64_t fence);

/* Given the current record (zeroed if absent), points *value and *size at its replacement, which
 * must stay valid until the next call or the end of the update. They start as the current value,
 * which may be changed in place. Any result but HF_OK ends the update with that result. */
typedef hf_status (*hf_record_update_fn)(const hf_record *current, const void **value, size_t *size,
                                         void *arg);

/* Reads, calls `update` and writes, starting again after a short random pause whenever another
 * writer came between. HF_CONFLICT if wait_ms runs out first. An attempt that has begun is
 * finished, since cutting off its write would leave that in doubt. `version` may be NULL. */
HF_API hf_status hf_record_update(hf_client *client, const char *key, int64_t wait_ms,
                                  int64_t fence, hf_record_update_fn update, void *arg,
                                  int64_t *version);

#ifdef __cplusplus
}
#endif

#endif
