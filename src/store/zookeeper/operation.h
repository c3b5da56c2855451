/* A claim or a release in progress.
 *
 * Either may take several round trips. It is written as a chain of functions, each of which reads
 * the replies to one round trip and then returns a result or asks for another. So batch.c can send
 * the requests of many operations together, and runs a lone one the same way. */
#ifndef HOLDFAST_ZK_OPERATION_H
#define HOLDFAST_ZK_OPERATION_H

#include "store/zookeeper/claim.h"
#include "store/zookeeper/request.h"

enum { ZK_REQUESTS_MAX = 3 }; /* of one operation, in one round trip */

struct zk_operation;

/* `asked` is the operation's requests, each with an answer that lives until this returns. */
typedef hf_status zk_continuation(struct zk_operation *op, const struct zk_request *asked);

struct zk_next {
    zk_continuation *then; /* it is not called if any request goes unanswered */
    bool confirm;          /* a ZK_CONFIRM must go first; one serves the whole batch */
    bool creates;          /* once these are sent, the claim may have a node */
    struct zk_request requests[ZK_REQUESTS_MAX];
};

struct zk_operation {
    struct zk_store *zk;
    const struct hfi_call *call;
    struct hfi_step *step;
    struct zk_claim *state; /* the claim's */
    char *made_parent;      /* the batch's: what was created since its latest round trip, or "" */

    struct zk_next next;
    struct zk_round_trip trip;   /* the latest */
    struct zk_round_trip listed; /* the latest that showed the claim's place */
    bool familiar;               /* this client has claimed the name lately */
    bool decisive;               /* the deletion of the watched node is the grant */
    int64_t listed_pzxid;        /* the latest change to the lock's children, as listed */

    /* What the requests point to. */
    char lock[ZK_PATH_SIZE];
    char own[ZK_PATH_SIZE];
    char blocker[ZK_PATH_SIZE];
    char description[ZK_DESCRIPTION_SIZE];
    zoo_op_t deletes[2];
    zoo_op_t *seat_steps; /* see seats.h; freed when the operation ends */
};

/* Asks for another round trip. Return its result. */
static inline hf_status hfi_zk_ask(struct zk_operation *op, struct zk_next next)
{
    op->next = next;
    return HF_OK;
}

/* Asks for a listing of the lock. */
static inline hf_status hfi_zk_list_lock(struct zk_operation *op, bool confirm,
                                         zk_continuation *then)
{
    struct zk_request list = {ZK_CHILDREN, .path = op->lock};
    return hfi_zk_ask(op, (struct zk_next){then, confirm, .requests = {list}});
}

#endif
