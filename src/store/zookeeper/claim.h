/* What a client remembers of a claim's node: hfi_claim.state. */
#ifndef HOLDFAST_ZK_CLAIM_H
#define HOLDFAST_ZK_CLAIM_H

#include "store/zookeeper/path.h"
#include "store/zookeeper/queue.h"

struct zk_claim {
    char node[ZK_OWN_NODE_SIZE]; /* empty unless the node is known to have been created */
    bool in_doubt;               /* a create or a delete was sent, and not answered */
    int64_t session;             /* the node's owner */
    int64_t token;
    size_t path_bytes; /* its share of the store's count */
    bool waited;
    char blocker[ZK_NODE_MAX + 1]; /* the node that it watches, if it watches only one */
};

/* Gives back what the claim took in the client, once it has no node. */
void hfi_zk_claim_forget(struct zk_store *zk, const struct hfi_claim *claim);

#endif
