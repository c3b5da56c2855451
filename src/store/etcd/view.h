/* Reading one name's queue. */
#ifndef HOLDFAST_ETCD_VIEW_H
#define HOLDFAST_ETCD_VIEW_H

#include "store/etcd/leases.h"
#include "store/etcd/queue.h"

/* A queue, with the reply that it borrows from. Zeroed, it is empty. */
struct etcd_view {
    void *reply;
    struct etcd_queue queue;
    int64_t revision;
};

/* Replaces the view. `lease` may be NULL; see hfi_etcd_send_renewing(). */
hf_status hfi_etcd_view_read(struct etcd_op *op, const char *name, struct etcd_lease *lease,
                             struct etcd_view *view);
void hfi_etcd_view_clear(struct etcd_view *view);

#endif
