/* Keeping a claim, and giving it up. */
#include <stdlib.h>
#include <string.h>

#include "store/zookeeper/claim.h"
#include "store/zookeeper/request.h"

/* With `lock_too`, the lock's node goes as well if it has no other child. The server would remove
 * it too, but by default only 10,000 a minute, which a stream of one-off names outruns. The two go
 * in one transaction, since a node that has lost the claim may have been made anew by others. */
static hf_status delete_node(struct zk_store *zk, const char *lock, const char *node, bool lock_too,
                             const struct hfi_call *call)
{
    char path[ZK_PATH_SIZE];
    zoo_op_t both[2];
    zoo_delete_op_init(&both[0], hfi_zk_join(path, lock, node), -1);
    zoo_delete_op_init(&both[1], lock, -1);
    struct zk_request requests[] = {{lock_too ? ZK_MULTI : ZK_SKIP, lock, .size = 2, .steps = both},
                                    {ZK_DELETE, .path = path}};
    hf_status status = hfi_zk_run(zk, requests, 2, NULL, call);
    if (status != HF_OK || requests[1].reply.rc == ZOK || (lock_too && requests[0].reply.rc == ZOK))
        return status;
    return requests[1].reply.rc == ZNONODE ? HF_LOST : hfi_zk_refused(zk, &requests[1]);
}

/* The server never reaps a container that has had no child, and only the server knows a container
 * from a node of the application's. So this gives it one. HF_LOST once it is dealt with. */
static hf_status leave_to_reap(struct zk_store *zk, const char *lock, const struct hfi_call *call)
{
    hf_status status = hfi_zk_pass_under(zk, lock, &(int64_t){0}, call);
    return status == HF_OK || status == HF_NOT_FOUND || status == HF_DENIED ? HF_LOST : status;
}

/* For a claim whose node's name is unknown: its create was not answered, or it is a handle's. */
static hf_status find_and_delete(struct zk_store *zk, const char *lock,
                                 const struct hfi_claim *claim, const struct hfi_call *call)
{
    struct zk_request requests[] = {{.verb = ZK_CONFIRM}, {ZK_CHILDREN, .path = lock}};
    hf_status status = hfi_zk_run(zk, requests, 2, NULL, call);
    if (status != HF_OK)
        return status;
    const struct zk_reply *listing = &requests[1].reply;
    const char *node = hfi_zk_find_node(claim, listing->children, listing->size);
    if (listing->rc == ZNOAUTH)
        status = hfi_zk_refused(zk, &requests[1]);
    else if (node)
        status = delete_node(zk, lock, node, false, call);
    else if (zk->layout == ZK_NATIVE && listing->rc == ZOK && listing->stat.cversion == 0)
        status = leave_to_reap(zk, lock, call);
    else
        status = HF_LOST;
    hfi_zk_free_replies(requests, 2);
    return status;
}

hf_status hfi_zk_release(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    const struct zk_claim *state = claim->state;
    char lock[ZK_PATH_SIZE];
    hf_status status = hfi_zk_lock_path(zk, claim->name, lock);
    /* With neither state nor token, it was refused before anything was sent. */
    if (status != HF_OK || (!state && claim->token == 0))
        return HF_LOST;
    if (!state || state->in_doubt)
        status = find_and_delete(zk, lock, claim, call);
    else
        status =
            state->node[0] ? delete_node(zk, lock, state->node, state->one_off, call) : HF_LOST;
    if (state && (status == HF_OK || status == HF_LOST || status == HF_DENIED))
        hfi_zk_claim_forget(zk, claim);
    return status;
}

/* One write proves the session, and a read after it finds out about each node. */
static hf_status check_nodes(struct zk_store *zk, struct hfi_renewal *renewals, size_t count,
                             struct zk_request *requests, char (*paths)[ZK_PATH_SIZE],
                             const struct hfi_call *call)
{
    hfi_time start = hfi_now();
    requests[0].verb = ZK_CONFIRM;
    for (size_t i = 0; i < count; i++) {
        const struct zk_claim *state = renewals[i].claim->state;
        char lock[ZK_PATH_SIZE];
        if (!state || hfi_zk_lock_path(zk, renewals[i].claim->name, lock) != HF_OK)
            return hfi_fail(HF_UNSUPPORTED, "only the session that took a lock can renew it");
        requests[i + 1].verb = ZK_EXISTS;
        requests[i + 1].path = hfi_zk_join(paths[i], lock, state->node);
    }
    struct zk_receipt receipt;
    hf_status status = hfi_zk_run(zk, requests, count + 1, &receipt, call);
    if (status != HF_OK)
        return status;

    int64_t left_ms = (hfi_after(receipt.since, receipt.lease_ms) - start) / HFI_MS;
    for (size_t i = 0; i < count; i++) {
        const struct zk_reply *reply = &requests[i + 1].reply;
        if (reply->rc != ZOK || reply->stat.ephemeralOwner != receipt.session) {
            renewals[i].result = HFI_RENEWAL_GONE;
        } else if (left_ms > 0) {
            renewals[i].result = HFI_RENEWAL_EXTENDED;
            renewals[i].lease_ms = hfi_min(renewals[i].lease_ms, left_ms);
        }
    }
    return HF_OK;
}

hf_status hfi_zk_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call)
{
    struct zk_request *requests = calloc(count + 1, sizeof *requests);
    char(*paths)[ZK_PATH_SIZE] = malloc(count * sizeof *paths);
    hf_status status = requests && paths ? check_nodes((struct zk_store *)store, renewals, count,
                                                       requests, paths, call)
                                         : hfi_no_memory();
    free(paths);
    free(requests);
    return status;
}
