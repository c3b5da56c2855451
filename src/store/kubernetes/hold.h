/* Keeping, changing and ending a hold. */
#ifndef HOLDFAST_KUBE_HOLD_H
#define HOLDFAST_KUBE_HOLD_H

#include "store/kubernetes/known.h"

/* Restarts the lease of the hold in *view, without shortening it. */
hf_status hfi_kube_extend(struct kube_store *kube, const struct kube_name *name,
                          struct kube_view *view, int64_t lease_ms, const struct hfi_call *call);

/* Removes the hold, if the claim has one. As the store's release(). */
hf_status hfi_kube_give_up(struct kube_store *kube, const struct hfi_claim *claim,
                           const struct hfi_call *call);

/* The store's operations. */
hf_status hfi_kube_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         const struct hfi_call *call);
hf_status hfi_kube_amend(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call);
hf_status hfi_kube_revoke(struct hfi_store *store, const char *lock, int64_t token, bool now,
                          const struct hfi_call *call);

#endif
