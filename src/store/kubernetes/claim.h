/* Taking a Lease. There is no queue: a waiter leaves nothing on the server, and tries again when
 * the watch tells of a change or the holder's lease is over. */
#ifndef HOLDFAST_KUBE_CLAIM_H
#define HOLDFAST_KUBE_CLAIM_H

#include "store/kubernetes/kube.h"

hf_status hfi_kube_claim(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer,
                         const struct hfi_call *call);
hf_status hfi_kube_release(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call);

#endif
