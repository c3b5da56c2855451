/* What keeps a claim waiting, and what each event means for it. It does no I/O. */
#ifndef HOLDFAST_ETCD_BLOCKERS_H
#define HOLDFAST_ETCD_BLOCKERS_H

#include "store/etcd/queue.h"

/* A waiter with more blockers than this follows only the nearest, so a long queue has no herd. */
enum { ETCD_BLOCKERS_MAX = 32 };

struct etcd_blockers {
    bool shared;   /* the waiter is, so a blocker's downgrade concerns it */
    bool complete; /* once `keys` have gone, it is granted */
    bool far;      /* from the front of the queue */
    size_t count;
    uint64_t keys[ETCD_BLOCKERS_MAX]; /* their hashes */
    uint64_t departures; /* with no keys: it has no seat until this many claims leave */
    uint64_t own_key;
    const Hfi__KeyValue
        *only; /* if this one key is all that need be watched; in the queue's reply */
};

struct etcd_change {
    int64_t revision;
    uint64_t key;
    bool deleted; /* or else it is now shared */
};

enum etcd_verdict { ETCD_STILL_BLOCKED, ETCD_LOOK_AGAIN, ETCD_GRANTED };

struct etcd_blockers hfi_etcd_blockers(const struct etcd_queue *queue, size_t place);

/* False for an event that concerns no waiter. */
bool hfi_etcd_change_of(const Hfi__Event *event, struct etcd_change *change);

/* Takes every change since the queue was read, in order. */
enum etcd_verdict hfi_etcd_blockers_apply(struct etcd_blockers *blockers,
                                          const struct etcd_change *change);

#endif
