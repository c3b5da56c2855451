/* The cluster's health, as it bears on the promises. */
#ifndef HOLDFAST_ETCD_DOCTOR_H
#define HOLDFAST_ETCD_DOCTOR_H

#include "store/etcd/etcd.h"

hf_status hfi_etcd_ping(struct hfi_store *store, const struct hfi_call *call);
hf_status hfi_etcd_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                            const struct hfi_call *call);

#endif
