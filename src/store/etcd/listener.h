/* The thread that keeps a client's one watch stream open, and wakes waiters and watchers. It starts
 * with the first of them. */
#ifndef HOLDFAST_ETCD_LISTENER_H
#define HOLDFAST_ETCD_LISTENER_H

#include "store/etcd/queue.h"

/* NULL if memory ran out. */
struct etcd_listener *hfi_etcd_listener_new(struct etcd_store *etcd);
void hfi_etcd_listener_free(struct etcd_listener *listener);

/* Arranges hfi_wake() for the claim at `place` of a queue that was read at `revision`. False if it
 * cannot, so that the claim must poll. */
bool hfi_etcd_await(struct etcd_store *etcd, const struct hfi_claim *claim,
                    const struct etcd_queue *queue, size_t place, int64_t revision);
void hfi_etcd_stop_awaiting(struct etcd_store *etcd, const char *claim_id);

enum etcd_standing {
    ETCD_UNSURE, /* it has been woken, or has no working watch */
    ETCD_WAITS_NEAR_FRONT,
    ETCD_WAITS_FAR_BACK
};

enum etcd_standing hfi_etcd_standing(struct etcd_store *etcd, const char *claim_id);

hf_status hfi_etcd_watch(struct hfi_store *store, const char *name, int64_t *poll_ms,
                         const struct hfi_call *call);
void hfi_etcd_unwatch(struct hfi_store *store, const char *name);

#endif
