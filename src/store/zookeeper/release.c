#include "store/zookeeper/release.h"

#include "store/zookeeper/seats.h"
#include "store/zookeeper/tree.h"

static hf_status after_delete(struct zk_operation *op, const struct zk_request *asked)
{
    if (asked[1].reply.rc == ZOK || (asked[0].verb == ZK_MULTI && asked[0].reply.rc == ZOK))
        return HF_OK;
    if (asked[1].reply.rc == ZNONODE && hfi_zk_rename_as_reader(op->own)) {
        struct zk_request reader = {ZK_DELETE, .path = op->own};
        return hfi_zk_ask(op, (struct zk_next){after_delete, .requests = {[1] = reader}});
    }
    return asked[1].reply.rc == ZNONODE ? HF_LOST : hfi_zk_refused(op->zk, &asked[1]);
}

/* With `lock_too`, the lock's node goes as well if it has no other child. The server would remove
 * it too, but by default only 10,000 a minute, which a stream of one-off names outruns. The two go
 * in one transaction, since a node that has lost the claim may have been made anew by others. */
static hf_status delete_node(struct zk_operation *op, const char *node, bool lock_too)
{
    zoo_delete_op_init(&op->deletes[0], hfi_zk_join(op->own, op->lock, node), -1);
    zoo_delete_op_init(&op->deletes[1], op->lock, -1);
    struct zk_request both = {lock_too ? ZK_MULTI : ZK_SKIP, op->lock, .size = 2,
                              .steps = op->deletes};
    struct zk_request own = {ZK_DELETE, .path = op->own};
    return hfi_zk_ask(op, (struct zk_next){after_delete, .requests = {both, own}});
}

/* The server never reaps a container that has had no child, and only the server knows a container
 * from a node of the application's. So this gives it one. HF_LOST once it is dealt with. */
static hf_status leave_to_reap(struct zk_operation *op)
{
    hf_status status = hfi_zk_pass_under(op->zk, op->lock, &(int64_t){0}, op->call);
    return status == HF_OK || status == HF_NOT_FOUND || status == HF_DENIED ? HF_LOST : status;
}

static zk_continuation after_search;

static hf_status after_deleting_seats(struct zk_operation *op, const struct zk_request *asked)
{
    if (asked->reply.rc == ZNONODE) /* one has gone since the listing, so none was deleted */
        return hfi_zk_list_lock(op, false, after_search);
    if (asked->reply.rc != ZOK)
        return hfi_zk_refused(op->zk, asked);
    return asked->size == op->step->claim->permits ? HF_OK : HF_LOST;
}

static hf_status delete_seats(struct zk_operation *op, const struct zk_reply *listing)
{
    struct zk_queue queue;
    struct zk_request all;
    hf_status status = hfi_zk_parse_queue(op->zk->layout, op->lock, listing->children,
                                          listing->size, false, &queue);
    if (status == HF_OK)
        status = hfi_zk_seats_delete(op, &queue, &all);
    free(queue.places);
    if (status != HF_OK)
        return status;
    return all.size == 0
               ? HF_LOST
               : hfi_zk_ask(op, (struct zk_next){after_deleting_seats, .requests = {all}});
}

static hf_status after_search(struct zk_operation *op, const struct zk_request *asked)
{
    const struct zk_reply *listing = &asked->reply;
    if (listing->rc == ZNOAUTH)
        return hfi_zk_refused(op->zk, asked);
    if (hfi_zk_seats_remain(op->step->claim, listing))
        return delete_seats(op, listing);
    const char *node = hfi_zk_find_node(op->step->claim, listing->children, listing->size);
    if (node)
        return delete_node(op, node, false);
    if (op->zk->layout == ZK_NATIVE && listing->rc == ZOK && listing->stat.cversion == 0)
        return leave_to_reap(op);
    return HF_LOST;
}

hf_status hfi_zk_release_begin(struct zk_operation *op)
{
    const struct hfi_claim *claim = op->step->claim;
    const struct zk_claim *state = op->state = claim->state;
    /* With neither state nor token, it was refused before anything was sent. */
    if (hfi_zk_lock_path(op->zk, claim->name, op->lock) != HF_OK || (!state && claim->token == 0))
        return HF_LOST;
    /* The node's name is unknown if its create was not answered, or the claim is a handle's. Of
     * several seats, any may have gone. */
    if (!state || state->has_seats || state->in_doubt)
        return hfi_zk_list_lock(op, true, after_search);
    return state->node[0] ? delete_node(op, state->node, state->one_off) : HF_LOST;
}

void hfi_zk_release_end(struct zk_operation *op, hf_status status)
{
    if (op->state && (status == HF_OK || status == HF_LOST || status == HF_DENIED))
        hfi_zk_claim_forget(op->zk, op->step->claim);
}
