/* The operation that gives up a claim. */
#ifndef HOLDFAST_ZK_RELEASE_H
#define HOLDFAST_ZK_RELEASE_H

#include "store/zookeeper/operation.h"

hf_status hfi_zk_release_begin(struct zk_operation *op);

/* Takes note of the operation's result. */
void hfi_zk_release_end(struct zk_operation *op, hf_status status);

#endif
