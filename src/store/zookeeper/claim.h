/* A claim as this client knows it. */
#ifndef HOLDFAST_ZK_CLAIM_H
#define HOLDFAST_ZK_CLAIM_H

#include "store/zookeeper/path.h"
#include "store/zookeeper/pipeline.h"
#include "store/zookeeper/queue.h"

/* hfi_claim.state */
struct zk_claim {
    char node[ZK_OWN_NODE_SIZE]; /* empty unless the node is known to have been created */
    bool in_doubt;               /* a create or a delete was sent, and not answered */
    int64_t session;             /* the node's owner */
    int64_t token;
    size_t path_bytes; /* its share of the store's count */
    bool one_off;      /* it made the lock's node for a name that is new to this client */
    bool has_seats;    /* `node` is the last of several */
    bool waited;
    bool watch_set;                /* the server will report the next change that concerns it */
    char blocker[ZK_NODE_MAX + 1]; /* the node that it watches, if it watches only one */
};

/* Refuses a mode or a limit that the layout does not have. */
hf_status hfi_zk_check_mode(const struct zk_store *zk, hf_mode mode, uint32_t limit);

/* Gives a new claim its state, unless the layout or the session cannot take it. `lock` is the path
 * of its name. */
hf_status hfi_zk_claim_admit(struct zk_store *zk, struct hfi_claim *claim, const char *lock);

/* Gives back what the claim took in the client, once it has no node. */
void hfi_zk_claim_forget(struct zk_store *zk, const struct hfi_claim *claim);

/* Fills in the answer for a claim that is granted or queued in the session of `trip`. */
void hfi_zk_claim_answer(const struct zk_store *zk, struct hfi_step *step,
                         const struct zk_round_trip *trip);

/* HF_LOST, for a claim whose node has gone. */
hf_status hfi_zk_dropped(void);

#endif
