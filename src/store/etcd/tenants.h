/* The tenants of this client's shared leases: the claims that are on them. A keep-alive for one
 * extends them all, so the client itself removes any that has outlived what it was promised: one
 * whose thread has exited, that was lost or broken, or that reached max_hold_ms. */
#ifndef HOLDFAST_ETCD_TENANTS_H
#define HOLDFAST_ETCD_TENANTS_H

#include "store/etcd/etcd.h"

/* NULL if memory ran out. */
struct etcd_tenants *hfi_etcd_tenants_new(void);
void hfi_etcd_tenants_free(struct etcd_tenants *tenants);

/* Comes before the claim's key is first written. */
hf_status hfi_etcd_tenant_add(struct etcd_store *etcd, const char *id, const char *key,
                              hfi_time expiry);
void hfi_etcd_tenant_remove(struct etcd_store *etcd, const char *id);

/* Spares the claim until `expiry` at least, and returns its earlier expiry. That is 0 if its
 * removal has begun, and then nothing more may be promised for it. */
hfi_time hfi_etcd_tenant_extend(struct etcd_store *etcd, const char *id, hfi_time expiry);
/* Spares the claim while claim() runs. That may wait long for a leader, which restarts the lease.
 */
void hfi_etcd_tenant_set_asking(struct etcd_store *etcd, const char *id, bool asking);
/* Takes back an extension of a claim that turned out to be broken. */
void hfi_etcd_tenant_expire(struct etcd_store *etcd, const char *id, hfi_time expiry);

bool hfi_etcd_tidy(struct hfi_store *store, const struct hfi_call *call);

#endif
