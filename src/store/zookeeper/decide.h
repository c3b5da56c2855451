/* Reading a lock's queue: whether a claim is granted, and if not, what it must wait for. */
#ifndef HOLDFAST_ZK_DECIDE_H
#define HOLDFAST_ZK_DECIDE_H

#include "store/zookeeper/operation.h"

/* Goes on from a listing of the lock, made in the latest round trip, for a claim that has a node.
 */
hf_status hfi_zk_decide(struct zk_operation *op, const struct zk_request *listing);

#endif
