/* When a hold is over. Only monotonic clocks can prove that: the record must have stood still for
 * its duration. A process knows this from its own reads, or else from the annotation KUBE_SEEN:
 *
 *   clocks   for some boots, a time from which the holder's lease has certainly been running
 *   ms       how long it had certainly been running when the annotation was written
 *
 * The holder writes its own clock there. Contenders add theirs, so that tries which are each a new
 * process add up to a takeover. The annotation counts only once the server's stamps agree that the
 * Lease is stale, since a cloned machine shares its boot id, but not its clock. */
#ifndef HOLDFAST_KUBE_EXPIRY_H
#define HOLDFAST_KUBE_EXPIRY_H

#include "store/kubernetes/known.h"

struct kube_expiry {
    hfi_time since;    /* the lease has certainly been running from then */
    hfi_time at;       /* when it is certainly over */
    hfi_time stale_at; /* when it seems so, by the server's stamps, which can be a second early */
    hfi_time surely_stale_at; /* and that second later */
};

/* The view must have a holder. */
struct kube_expiry hfi_kube_expiry(const struct kube_store *kube, const struct kube_view *view);

/* Whether it has a holder whose hold may not be over. */
bool hfi_kube_is_live(const struct kube_store *kube, const struct kube_view *view);

/* The time that KUBE_SEEN has for this boot, or HFI_NEVER. */
hfi_time hfi_kube_own_stamp(const struct kube_store *kube, const struct kube_lease *lease);

/* Logs that a live hold's holder seems dead, if it does, once for each record. */
void hfi_kube_warn_if_stale(struct kube_store *kube, const struct kube_name *name,
                            const struct kube_view *view);

#endif
