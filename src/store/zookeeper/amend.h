/* Changing a hold. This is an operation of store.h. */
#ifndef HOLDFAST_ZK_AMEND_H
#define HOLDFAST_ZK_AMEND_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_amend(struct hfi_store *store, const struct hfi_claim *claim,
                       const struct hfi_amendment *amendment, const struct hfi_call *call);

#endif
