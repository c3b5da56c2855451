/* Extending claims. Those on shared leases cost one keep-alive for each length, and a read of each
 * key, which finds any that was removed or broken. */
#ifndef HOLDFAST_ETCD_EXTEND_H
#define HOLDFAST_ETCD_EXTEND_H

#include "store/etcd/own_lease.h"

/* A claim's `state`. */
struct etcd_claim_state {
    bool tenant;  /* see tenants.h; otherwise it has a lease of its own */
    bool written; /* its key has been put, or may have been */
};

static inline bool hfi_etcd_is_tenant(const struct hfi_claim *claim)
{
    const struct etcd_claim_state *state = claim->state;
    return state && state->tenant;
}

/* Each lease counts from the call. The results count even if it fails. */
hf_status hfi_etcd_extend_tenants(struct etcd_op *op, struct etcd_extension *extensions,
                                  size_t count);

hf_status hfi_etcd_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         const struct hfi_call *call);

#endif
