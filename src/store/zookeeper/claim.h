/* A claim as this client knows it. */
#ifndef HOLDFAST_ZK_CLAIM_H
#define HOLDFAST_ZK_CLAIM_H

#include "store/zookeeper/path.h"
#include "store/zookeeper/queue.h"
#include "store/zookeeper/request.h"

/* hfi_claim.state */
struct zk_claim {
    char node[ZK_OWN_NODE_SIZE]; /* empty unless the node is known to have been created */
    bool in_doubt;               /* a create or a delete was sent, and not answered */
    int64_t session;             /* the node's owner */
    int64_t token;
    size_t path_bytes; /* its share of the store's count */
    bool one_off;      /* it made the lock's node for a name that is new to this client */
    bool waited;
    char blocker[ZK_NODE_MAX + 1]; /* the node that it watches, if it watches only one */
};

/* One call of claim(). */
struct zk_turn {
    struct zk_store *zk;
    const struct hfi_claim *claim;
    struct zk_claim *state;
    const struct hfi_call *call;
    struct hfi_answer *answer;
    char lock[ZK_PATH_SIZE];
    char own[ZK_PATH_SIZE];
    struct zk_request listing;
    struct zk_receipt receipt;
};

/* Creates the claim's node, or finds the one that an unanswered create made, and lists the lock. */
hf_status hfi_zk_enter(struct zk_turn *turn);

/* Sends the requests, of which the last lists the lock, and keeps that listing. */
hf_status hfi_zk_run_and_list(struct zk_turn *turn, struct zk_request *requests, size_t count);

/* HF_LOST, for a claim whose node has gone. */
hf_status hfi_zk_dropped(void);

/* Gives back what the claim took in the client, once it has no node. */
void hfi_zk_claim_forget(struct zk_store *zk, const struct hfi_claim *claim);

#endif
