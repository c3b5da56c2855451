/* etcd's leases. A client has one shared lease for each length in use, which serves all its claims
 * of that length: see tenants.h. A claim that outlives its client has its own: see own_lease.h. */
#ifndef HOLDFAST_ETCD_LEASES_H
#define HOLDFAST_ETCD_LEASES_H

#include "store/etcd/kv.h"

/* holdfast chooses the ids. Those of shared leases are below this, so any client can tell. */
#define ETCD_FIRST_OWN_LEASE (INT64_C(1) << 62)

/* What is known of a lease. Zeroed, it is none. */
struct etcd_lease {
    int64_t id;
    int64_t asked_s;
    int64_t granted_s; /* a server has a minimum */
    hfi_time renewed;  /* it lasts granted_s from here, at least; 0 once it is known to be gone */
};

static inline int64_t hfi_etcd_seconds(int64_t ms)
{
    return (ms + 999) / 1000;
}

/* How long the lease certainly lasts, counting from `since`. */
static inline int64_t hfi_etcd_lease_left_ms(const struct etcd_lease *lease, hfi_time since)
{
    return lease->renewed ? (hfi_after(lease->renewed, lease->granted_s * 1000) - since) / HFI_MS
                          : 0;
}

/* What a lease has left, rounded down. Before 3.4.32 and 3.5.14, etcd can say 292 years while its
 * leader changes; the next leader gives it no more than its length. */
static inline int64_t hfi_etcd_time_to_live_s(const Hfi__LeaseTimeToLiveResponse *reply)
{
    return hfi_min(hfi_min(reply->ttl, reply->granted_ttl), INT32_MAX);
}

/* NULL if memory ran out. */
struct etcd_leases *hfi_etcd_leases_new(void);
void hfi_etcd_leases_free(struct etcd_leases *leases);

/* The shared lease of this length, or none. It does no I/O. */
struct etcd_lease hfi_etcd_lease_find(struct etcd_store *etcd, int64_t seconds);
/* The same, granting one if there is none. */
hf_status hfi_etcd_lease_share(struct etcd_op *op, int64_t seconds, struct etcd_lease *lease);
/* Lets a shared lease run out. Its claims move to the next at their renewals. */
void hfi_etcd_lease_retire(struct etcd_store *etcd, int64_t id);
/* The lowest id above `after` of a shared lease that is in use, or 0. */
int64_t hfi_etcd_lease_next(struct etcd_store *etcd, int64_t after);

hf_status hfi_etcd_lease_grant_own(struct etcd_op *op, int64_t seconds, struct etcd_lease *lease);
/* Removes a lease if it is one claim's own, with that claim if it is still on it. */
hf_status hfi_etcd_lease_revoke_own(struct etcd_op *op, int64_t id);
/* The same for a lease that has no key. It would expire anyway, so this does not fail. */
void hfi_etcd_lease_discard(const struct etcd_op *op, int64_t id);

/* Sends the requests, and in the same round trip keeps alive those of the leases that were not
 * renewed a moment ago. The last request must need a quorum. Returns the first failure of a
 * request; a lease whose keep-alive failed is left as it was. */
hf_status hfi_etcd_send_renewing(struct etcd_op *op, struct hfi_etcd_request *requests,
                                 size_t count, struct etcd_lease *leases, size_t lease_count);

#endif
