/* Keeping claims. The session's heartbeats keep their nodes, so these operations of store.h only
 * find out how long the session is certain to last. */
#ifndef HOLDFAST_ZK_RENEW_H
#define HOLDFAST_ZK_RENEW_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call);
hf_status hfi_zk_keep_waiting(struct hfi_store *store, struct hfi_step *steps, size_t count,
                              const struct hfi_call *call);

#endif
