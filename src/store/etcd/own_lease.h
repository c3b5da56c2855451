/* Extending a claim that has, or is to have, a lease of its own. Any number of processes may do so
 * at once through a handle, and none may shorten what another was promised.
 *
 * A lease's length is fixed, so another length means a move to a new lease. But a keep-alive leaves
 * no trace in the key for a move to compare. So a mover first marks the key as moving, and only
 * then asks how long the old lease has left; and a keep-alive counts only if a later read finds no
 * mark. Whoever finds a mark finishes the move. */
#ifndef HOLDFAST_ETCD_OWN_LEASE_H
#define HOLDFAST_ETCD_OWN_LEASE_H

#include "store/etcd/entry.h"

struct etcd_extension {
    const struct hfi_claim *claim;
    int64_t token;
    int64_t lease_ms; /* wanted, and then promised: see struct hfi_renewal */
    enum hfi_renewal_result result;
    bool held; /* so the time of its grant is written, if that is missing */
};

hf_status hfi_etcd_extend_own(struct etcd_op *op, struct etcd_extension *extension);

/* Keeps alive whichever lease the entry is on, with no write. The result stays unknown if the entry
 * has left that lease, or is about to. */
hf_status hfi_etcd_extend_in_place(struct etcd_op *op, struct etcd_extension *extension,
                                   const struct etcd_entry *entry);

/* Stores the entry on a new lease of its own, unless its key has changed since it was read. */
hf_status hfi_etcd_move_to_own(struct etcd_op *op, struct etcd_entry entry, int64_t seconds,
                               bool *moved);

#endif
