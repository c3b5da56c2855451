/* A name's claims at one revision, in the order in which their keys were created. Nothing stored
 * says who holds: that follows from the order. It does no I/O. */
#ifndef HOLDFAST_ETCD_QUEUE_H
#define HOLDFAST_ETCD_QUEUE_H

#include "store/etcd/entry.h"

struct etcd_queue {
    struct etcd_entry *entries; /* from malloc() */
    size_t count;
    size_t holders; /* they come first */
};

hf_status hfi_etcd_queue_parse(struct etcd_queue *queue, const Hfi__RangeResponse *reply);

/* The place of the claim with this key, or queue->count. */
size_t hfi_etcd_queue_find(const struct etcd_queue *queue, const char *key);

/* Whether a claim that joined now would be granted. */
bool hfi_etcd_queue_admits(const struct etcd_queue *queue, const struct etcd_entry *entry);

/* HF_INVALID if the first shared claim before `place` has another limit. */
hf_status hfi_etcd_queue_check_limit(const struct etcd_queue *queue, size_t place, uint32_t limit);

#endif
