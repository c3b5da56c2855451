/* The operation that makes a claim: it gives the claim a node, and so a place in the queue, or
 * finds the one that it has. */
#ifndef HOLDFAST_ZK_ENTER_H
#define HOLDFAST_ZK_ENTER_H

#include "store/zookeeper/operation.h"

hf_status hfi_zk_claim_begin(struct zk_operation *op);

/* Takes note of the operation's result, and fills in the answer. */
void hfi_zk_claim_end(struct zk_operation *op, hf_status status);

#endif
