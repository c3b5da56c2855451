/* Changing a hold: its label, mode or lease, and breaking it. */
#ifndef HOLDFAST_ETCD_AMEND_H
#define HOLDFAST_ETCD_AMEND_H

#include "store/etcd/etcd.h"

hf_status hfi_etcd_amend(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call);
hf_status hfi_etcd_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                          const struct hfi_call *call);

#endif
