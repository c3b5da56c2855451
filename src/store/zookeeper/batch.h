/* Running claims and releases, as in store.h. Each round trip carries the next requests of every
 * operation that is under way. */
#ifndef HOLDFAST_ZK_BATCH_H
#define HOLDFAST_ZK_BATCH_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                       const struct hfi_call *call);
hf_status hfi_zk_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                       struct hfi_answer *answer, const struct hfi_call *call);
hf_status hfi_zk_release(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_call *call);

#endif
