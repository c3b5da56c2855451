/* The layouts of other lock libraries, and a lock's keys and channels in each. lua/peer.lua
 * describes what holdfast writes into them. */
#ifndef HOLDFAST_REDIS_PEER_NAMES_H
#define HOLDFAST_REDIS_PEER_NAMES_H

#include "store/redis/layouts/layout.h"

struct hfi_redis_peer {
    struct hfi_redis_layout layout; /* first, so that store->ops leads here */
    const char *compat;
    const struct hfi_redis_script *script;
    /* The start of Redisson's name for the lock's channel. NULL for a plain key, whose other users
     * may release it without a word. */
    const char *redisson_channel;
    bool fenced; /* tokens come from Redisson's counter */
    bool shares; /* it has read locks */
    bool queues; /* it has RFairLock's queue */
    bool is_shedlock;
    bool needs_namespace;
};

static inline const struct hfi_redis_peer *hfi_redis_peer_of(const struct hfi_store *store)
{
    return (const struct hfi_redis_peer *)store->ops;
}

/* Makes the namespace ShedLock's PREFIX:ENVIRONMENT, with its defaults for what the URL lacks. */
void hfi_redis_peer_use_shedlock_space(struct hfi_store *store);

/* NAME, or NAMESPACE:NAME if the URL gives a namespace. */
void hfi_redis_peer_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                        const char *name);

/* The key that the tokens of the lock `key` come from. It is in the same slot. */
void hfi_redis_peer_counter(char counter[HFI_REDIS_DERIVED_SIZE], const struct hfi_store *store,
                            const char *key);

/* NAMESPACE:{TAG}:KIND:NAME, a key of holdfast's own in the same slot as the peer's for that name.
 */
void hfi_redis_peer_key_beside(char key[HFI_REDIS_DERIVED_SIZE], const struct hfi_store *store,
                               const char *kind, const char *name);

/* Fills in the lock's key and channel. */
void hfi_redis_peer_name(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                         const char *name);

/* Starts one of the actions in lua/peer_actions.lua. `counter` may be NULL. */
void hfi_redis_peer_request(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                            const char *counter, const char *action);

/* The same for an action that needs only the lock's own key, and so works while its slot migrates.
 */
void hfi_redis_peer_hold_request(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                                 const char *action);

/* Whether Redisson's names for the other keys of the lock `key` are in its slot. Stray braces in
 * the key prevent that. */
bool hfi_redis_peer_keeps_slot(const char *key);

#endif
