/* Showing who holds what. */
#ifndef HOLDFAST_KUBE_ADMIN_H
#define HOLDFAST_KUBE_ADMIN_H

#include "store/kubernetes/kube.h"

hf_status hfi_kube_inspect(struct hfi_store *store, const char *lock, struct hfi_visitor *visitor,
                           const struct hfi_call *call);

/* For watched names, which it answers from the watch. */
hf_status hfi_kube_inspect_many(struct hfi_store *store, const char *const *locks, size_t count,
                                bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
                                const struct hfi_call *call);

hf_status hfi_kube_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);

#endif
