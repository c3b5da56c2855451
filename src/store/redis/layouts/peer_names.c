#include "store/redis/layouts/peer_names.h"

#include <stdio.h>
#include <string.h>

#include "store/redis/topology/map.h"

void hfi_redis_peer_use_shedlock_space(struct hfi_store *store)
{
    char *room = hfi_redis_of(store)->peer_space;
    const char *given = store->space_given ? store->space : "default";
    snprintf(room, HFI_REDIS_SPACE_SIZE, "%s%s", strchr(given, ':') ? "" : "job-lock:", given);
    store->space = room;
    store->space_given = true;
}

void hfi_redis_peer_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                        const char *name)
{
    if (store->space_given)
        snprintf(key, HFI_REDIS_KEY_SIZE, "%s:%s", store->space, name);
    else
        snprintf(key, HFI_REDIS_KEY_SIZE, "%s", name);
}

/* Redisson takes a key with any opening brace to have a hash tag already. */
static void redisson_name(char name[HFI_REDIS_DERIVED_SIZE], const char *prefix, const char *key)
{
    snprintf(name, HFI_REDIS_DERIVED_SIZE, strchr(key, '{') ? "%s:%s" : "%s:{%s}", prefix, key);
}

/* Takes one byte back out of the CRC-16 that gives a key its slot. */
static unsigned unwind(unsigned crc, char byte)
{
    for (int bit = 0; bit < 8; bit++)
        crc = (crc & 1 ? crc ^ 0x11021 : crc) >> 1;
    return crc ^ (unsigned)byte << 8;
}

/* Five letters that hash to the slot. Any last three decide the first two bytes, so it tries
 * endings until those are letters too. The choice is part of the stored format. */
static void tag_for(char tag[6], unsigned slot)
{
    for (unsigned n = 0;; n++) {
        char ending[] = {(char)('a' + n / 676), (char)('a' + n / 26 % 26), (char)('a' + n % 26)};
        unsigned start = unwind(unwind(unwind(slot, ending[2]), ending[1]), ending[0]);
        start = unwind(unwind(start, 0), 0);
        snprintf(tag, 6, "%c%c%.3s", start >> 8, start & 0xff, ending);
        if (strspn(tag, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5)
            return;
    }
}

void hfi_redis_peer_counter(char counter[HFI_REDIS_DERIVED_SIZE], const struct hfi_store *store,
                            const char *key)
{
    if (hfi_redis_peer_of(store)->fenced) {
        redisson_name(counter, "redisson_lock_token", key);
        return;
    }
    /* One for each slot, since the peer's name decides the slot and a script cannot leave it. */
    char tag[6];
    tag_for(tag, hfi_redis_slot(key));
    snprintf(counter, HFI_REDIS_DERIVED_SIZE, "%s:{%s}:counter", store->space, tag);
}

void hfi_redis_peer_key_beside(char key[HFI_REDIS_DERIVED_SIZE], const struct hfi_store *store,
                               const char *kind, const char *name)
{
    char tag[6];
    hfi_redis_peer_key(key, store, name);
    tag_for(tag, hfi_redis_slot(key));
    snprintf(key, HFI_REDIS_DERIVED_SIZE, "%s:{%s}:%s:%s", store->space, tag, kind, name);
}

void hfi_redis_peer_name(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                         const char *name)
{
    hfi_redis_peer_key(lock->key, store, name);
    const char *prefix = hfi_redis_peer_of(store)->redisson_channel;
    if (prefix)
        redisson_name(lock->channel, prefix, lock->key);
    else
        snprintf(lock->channel, sizeof lock->channel, "%s-channel:%s", store->space, lock->key);
}

static void start_request(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                          const char *counter, bool with_queue, const char *action)
{
    /* As in lua/fair_queue.lua. */
    static const char *const queue[] = {"redisson_lock_queue", "redisson_lock_timeout",
                                        "redisson_lock_queue_holdfast"};
    int queue_keys = with_queue ? (int)(sizeof queue / sizeof *queue) : 0;
    hfi_redis_script(lock->request, hfi_redis_peer_of(store)->script,
                     (counter ? 2 : 1) + queue_keys, lock->key);
    if (counter)
        hfi_redis_add(lock->request, counter);
    for (int i = 0; i < queue_keys; i++) {
        redisson_name(lock->fair_queue[i], queue[i], lock->key);
        hfi_redis_add(lock->request, lock->fair_queue[i]);
    }
    hfi_redis_add(lock->request, lock->channel);
    hfi_redis_add(lock->request, action);
}

void hfi_redis_peer_request(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                            const char *counter, const char *action)
{
    start_request(lock, store, counter, hfi_redis_peer_of(store)->queues, action);
}

void hfi_redis_peer_hold_request(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                                 const char *action)
{
    start_request(lock, store, NULL, false, action);
}

bool hfi_redis_peer_keeps_slot(const char *key)
{
    char other[HFI_REDIS_DERIVED_SIZE];
    redisson_name(other, "redisson_lock_queue", key);
    return hfi_redis_slot(other) == hfi_redis_slot(key);
}
