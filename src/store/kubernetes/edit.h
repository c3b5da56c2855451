/* The next version of a Lease. Each function gives a new object, or NULL if memory ran out, and
 * keeps all that others have put on the Lease. */
#ifndef HOLDFAST_KUBE_EDIT_H
#define HOLDFAST_KUBE_EDIT_H

#include "store/kubernetes/known.h"

/* A Lease that nobody holds. */
json_t *hfi_kube_blank(const struct kube_store *kube, const struct kube_name *name);

/* Its first token is the replaced version times KUBE_TOKENS. That is above every earlier token,
 * since each grant replaces another version, and versions go on rising after a deletion. */
json_t *hfi_kube_granted(const struct kube_store *kube, const struct kube_name *name,
                         const struct kube_lease *lease, const struct hfi_claim *claim,
                         int64_t lease_ms);

/* With a lease that starts now. */
json_t *hfi_kube_renewed(const struct kube_store *kube, const struct kube_lease *lease,
                         int64_t lease_ms);

/* As client-go leaves it. */
json_t *hfi_kube_released(const struct kube_store *kube, const struct kube_lease *lease);

/* With one member of KUBE_HOLDER changed. It releases `value`. */
json_t *hfi_kube_with_note(const struct kube_lease *lease, const char *key, json_t *value);

/* With KUBE_SEEN saying that the holder's lease has been running from `since`. */
json_t *hfi_kube_witnessed(const struct kube_store *kube, const struct kube_lease *lease,
                           hfi_time since);

#endif
