/* Giving a claim its node, and so its place in the queue. */
#include <string.h>
#include <uthash.h>

#include "store/zookeeper/claim.h"

hf_status hfi_zk_dropped(void)
{
    return hfi_fail(HF_LOST, "the claim's node is gone");
}

hf_status hfi_zk_run_and_list(struct zk_turn *turn, struct zk_request *requests, size_t count)
{
    hfi_zk_free_replies(&turn->listing, 1);
    requests[count - 1] = (struct zk_request){ZK_CHILDREN, .path = turn->lock};
    hf_status status = hfi_zk_run(turn->zk, requests, count, &turn->receipt, turn->call);
    turn->listing = requests[count - 1];
    return status;
}

static hf_status adopt(struct zk_turn *turn, const char *node, const struct Stat *stat)
{
    struct zk_claim *state = turn->state;
    if (strlen(node) >= sizeof state->node)
        return hfi_fail(HF_UNAVAILABLE, "the server misnamed the claim's node");
    stpcpy(state->node, node);
    state->in_doubt = false;
    state->session = stat->ephemeralOwner;
    state->token = hfi_zk_token(turn->zk->layout, stat);
    return HF_OK;
}

/* Whether this client has claimed the name lately. A wrong answer costs only a request. */
static bool is_familiar(struct zk_store *zk, const char *name)
{
    unsigned hash;
    HASH_VALUE(name, strlen(name), hash);
    return atomic_exchange(&zk->recent[hash % ZK_RECENT_NAMES], hash) == hash;
}

/* Acts on a create that failed. HF_OK if it is worth repeating. */
static hf_status mend(struct zk_turn *turn, int lock_rc, int claim_rc)
{
    struct zk_store *zk = turn->zk;
    if (claim_rc != ZNONODE || lock_rc == ZNOAUTH) {
        int rc = claim_rc == ZNONODE ? lock_rc : claim_rc;
        return hfi_zk_refused(zk, &(struct zk_request){.path = turn->lock, .reply.rc = rc});
    }
    if (lock_rc != ZNONODE)
        return HF_OK;
    char parent[ZK_PATH_SIZE];
    stpcpy(parent, turn->lock);
    char *slash = strrchr(parent, '/');
    slash[slash == parent] = '\0';
    return hfi_zk_make_path(zk, parent, strlen(zk->locks), turn->call);
}

/* One round trip, unless the lock's node has gone since this client last used it. */
static hf_status create(struct zk_turn *turn)
{
    struct zk_store *zk = turn->zk;
    char prefix[ZK_OWN_NODE_SIZE];
    char data[ZK_DESCRIPTION_SIZE];
    hfi_zk_node_prefix(zk->layout, turn->claim, prefix);
    bool familiar = is_familiar(zk, turn->claim->name);
    struct zk_request requests[3] = {
        {familiar ? ZK_SKIP : ZK_CREATE, turn->lock, .mode = ZOO_CONTAINER},
        {ZK_CREATE, hfi_zk_join(turn->own, turn->lock, prefix), data,
         hfi_zk_describe(turn->claim, data), .mode = ZOO_EPHEMERAL | ZOO_SEQUENCE}};
    const struct zk_reply *lock = &requests[0].reply;
    const struct zk_reply *created = &requests[1].reply;
    for (;; requests[0].verb = ZK_CREATE) {
        hf_status status = hfi_zk_run_and_list(turn, requests, 3);
        turn->state->in_doubt = turn->receipt.sent && (status != HF_OK || created->rc == ZOK);
        if (status != HF_OK)
            return status;
        /* A peer may count on the lock's node staying. */
        turn->state->one_off = !familiar && lock->rc == ZOK && zk->layout == ZK_NATIVE;
        status = created->rc == ZOK ? adopt(turn, basename(created->value), &created->stat)
                                    : mend(turn, lock->rc, created->rc);
        hfi_zk_free_replies(requests, 2);
        if (status != HF_OK || created->rc == ZOK)
            return status;
    }
}

/* Looks for the node of a create that was not answered. A write goes first: by the time that it is
 * committed, the create has been applied or never will be. */
static hf_status recover(struct zk_turn *turn)
{
    struct zk_request requests[2] = {{.verb = ZK_CONFIRM}};
    hf_status status = hfi_zk_run_and_list(turn, requests, 2);
    if (status != HF_OK)
        return status;
    const struct zk_reply *listing = &turn->listing.reply;
    if (listing->rc == ZNOAUTH)
        return hfi_zk_refused(turn->zk, &turn->listing);
    const char *node = hfi_zk_find_node(turn->claim, listing->children, listing->size);
    if (!node)
        return create(turn);
    struct zk_request find = {ZK_EXISTS, .path = hfi_zk_join(turn->own, turn->lock, node)};
    status = hfi_zk_run(turn->zk, &find, 1, &turn->receipt, turn->call);
    if (status != HF_OK)
        return status;
    return find.reply.rc == ZOK ? adopt(turn, node, &find.reply.stat) : hfi_zk_dropped();
}

hf_status hfi_zk_enter(struct zk_turn *turn)
{
    return turn->state->in_doubt ? recover(turn) : create(turn);
}
