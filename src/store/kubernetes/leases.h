/* Reading and writing one Lease. Each call that succeeds replaces *view with the outcome, and a
 * write is HF_CONFLICT if the Lease is no longer the version in *view. */
#ifndef HOLDFAST_KUBE_LEASES_H
#define HOLDFAST_KUBE_LEASES_H

#include "store/kubernetes/known.h"

/* The server stamps the changes of each manager, so what is no renewal must not go by the holder's.
 */
#define KUBE_AS_HOLDER "holdfast"
#define KUBE_AS_BYSTANDER "holdfast-notes"

hf_status hfi_kube_get(struct kube_store *kube, const struct kube_name *name,
                       struct kube_view *view, const struct hfi_call *call);

/* Gives the latest version that this client has heard of, without a request. False if none. */
bool hfi_kube_recall(struct kube_store *kube, const struct kube_name *name, struct kube_view *view);

/* These two release `json`, and take NULL to mean that memory ran out. */
hf_status hfi_kube_create(struct kube_store *kube, const struct kube_name *name, json_t *json,
                          struct kube_view *view, const struct hfi_call *call);
hf_status hfi_kube_update(struct kube_store *kube, const struct kube_name *name, json_t *json,
                          const char *manager, struct kube_view *view, const struct hfi_call *call);

hf_status hfi_kube_delete(struct kube_store *kube, const struct kube_name *name,
                          struct kube_view *view, const struct hfi_call *call);

#endif
