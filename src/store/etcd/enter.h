/* Writing a claim's key. A waiter goes on a short lease, so that a dead one is soon gone. */
#ifndef HOLDFAST_ETCD_ENTER_H
#define HOLDFAST_ETCD_ENTER_H

#include "store/etcd/view.h"

/* One call of claim(). */
struct etcd_attempt {
    struct etcd_op op;
    const struct hfi_claim *claim;
    const struct hfi_ask *ask;
    char key[ETCD_KEY_SIZE];

    bool written;                /* this call has put the key, or may have */
    int64_t first_at;            /* the revision, if it did so in an empty queue; on leases[0] */
    struct etcd_view view;       /* otherwise, the queue as it was last seen */
    struct etcd_lease leases[2]; /* any that this call has granted or kept alive */
};

/* Puts the claim in the queue, unless it is there or is a try that would not be granted. */
hf_status hfi_etcd_enter(struct etcd_attempt *attempt);

#endif
