#include "store/etcd/blockers.h"

#include "base/text.h"

static uint64_t hash_of(const Hfi__KeyValue *kv)
{
    return hfi_hash(0, kv->key.data, kv->key.len);
}

struct etcd_blockers hfi_etcd_blockers(const struct etcd_queue *queue, size_t place)
{
    const struct etcd_entry *own = &queue->entries[place];
    struct etcd_blockers blockers = {.shared = own->mode == HF_SHARED,
                                     .far = place - queue->holders >= ETCD_BLOCKERS_MAX,
                                     .own_key = hash_of(own->kv)};
    const Hfi__KeyValue *nearest = NULL;
    size_t conflicts = 0;
    uint64_t seats = own->permits;
    uint32_t most_permits = 1;
    bool one_limit = true;
    for (const struct etcd_entry *it = queue->entries; it < own; it++) {
        if (blockers.shared && it->mode == HF_SHARED) {
            seats += it->permits;
            most_permits = it->permits > most_permits ? it->permits : most_permits;
            one_limit &= it->limit == own->limit;
            continue;
        }
        nearest = it->kv;
        if (conflicts++ < ETCD_BLOCKERS_MAX)
            blockers.keys[blockers.count++] = hash_of(nearest);
    }
    bool has_room = own->limit == 0 || seats <= own->limit;
    blockers.complete = conflicts > 0 && conflicts <= ETCD_BLOCKERS_MAX && has_room && one_limit;
    if (conflicts > ETCD_BLOCKERS_MAX) {
        blockers.count = 1;
        blockers.keys[0] = hash_of(nearest);
        blockers.only = nearest;
    }
    blockers.departures = has_room ? 1 : (seats - own->limit + most_permits - 1) / most_permits;
    return blockers;
}

bool hfi_etcd_change_of(const Hfi__Event *event, struct etcd_change *change)
{
    if (!event->kv)
        return false;
    *change = (struct etcd_change){event->kv->mod_revision, hash_of(event->kv),
                                   event->type == HFI__EVENT__TYPE__DELETE};
    return change->deleted ||
           (event->kv->version > 1 && hfi_etcd_entry_parse(event->kv).mode == HF_SHARED);
}

enum etcd_verdict hfi_etcd_blockers_apply(struct etcd_blockers *blockers,
                                          const struct etcd_change *change)
{
    if (change->deleted && change->key == blockers->own_key)
        return ETCD_LOOK_AGAIN;
    if (blockers->count == 0)
        return change->deleted && --blockers->departures == 0 ? ETCD_LOOK_AGAIN
                                                              : ETCD_STILL_BLOCKED;
    size_t i = 0;
    while (i < blockers->count && blockers->keys[i] != change->key)
        i++;
    if (i == blockers->count)
        return ETCD_STILL_BLOCKED;
    if (!change->deleted)
        return blockers->shared ? ETCD_LOOK_AGAIN : ETCD_STILL_BLOCKED;
    blockers->keys[i] = blockers->keys[--blockers->count];
    if (blockers->count > 0)
        return ETCD_STILL_BLOCKED;
    return blockers->complete ? ETCD_GRANTED : ETCD_LOOK_AGAIN;
}
