/* Joining a name's queue, and waiting there. */
#ifndef HOLDFAST_ETCD_CLAIM_H
#define HOLDFAST_ETCD_CLAIM_H

#include "store/etcd/etcd.h"

hf_status hfi_etcd_claim(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer,
                         const struct hfi_call *call);
hf_status hfi_etcd_keep_waiting(struct hfi_store *store, struct hfi_step *steps, size_t count,
                                const struct hfi_call *call);

#endif
