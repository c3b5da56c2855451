/* The API server's health and clock, and this client's rights. */
#ifndef HOLDFAST_KUBE_HEALTH_H
#define HOLDFAST_KUBE_HEALTH_H

#include "store/kubernetes/kube.h"

hf_status hfi_kube_ping(struct hfi_store *store, const struct hfi_call *call);
hf_status hfi_kube_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
hf_status hfi_kube_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                            const struct hfi_call *call);

#endif
