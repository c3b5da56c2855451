#include "store/zookeeper/decide.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/zookeeper/seats.h"
#include "store/zookeeper/waiters.h"

enum { POLL_MS = 50 };

static hf_status after_watch(struct zk_operation *op, const struct zk_request *asked)
{
    const struct zk_reply *reply = &asked->reply;
    bool one_node = asked->verb == ZK_GET;
    if (reply->rc == ZNONODE && op->decisive)
        return HF_OK;
    if (reply->rc == ZNOAUTH) {
        op->step->answer.retry_ms = POLL_MS;
    } else if (reply->rc != ZOK || (!one_node && reply->stat.pzxid != op->listed_pzxid)) {
        hfi_wake(&op->zk->base, op->step->claim->id, 0); /* the queue has changed meanwhile */
    } else {
        op->state->watch_set = true;
        stpcpy(op->state->blocker, one_node ? basename(op->blocker) : "");
    }
    return HF_BUSY;
}

/* Asks to hear of the obstacle's going. HF_OK if it has gone already, and that was the grant. */
static hf_status watch(struct zk_operation *op, struct zk_obstacle obstacle)
{
    struct zk_request request = {ZK_CHILDREN, op->lock, .watch = true};
    if (obstacle.nearest) {
        request.verb = ZK_GET;
        request.path = hfi_zk_join(op->blocker, op->lock, obstacle.nearest->node);
    }
    /* A Curator writer can leave a reader in its place, which no earlier listing shows. */
    op->decisive = obstacle.only && op->zk->layout != ZK_CURATOR_RW;
    op->decisive &= !op->state->has_seats; /* only a listing shows that all are still there */
    op->state->waited = true;
    hf_status status = hfi_zk_waiter_add(op->zk, op->step->claim, op->own, request.path,
                                         op->decisive ? op->state->token : 0);
    if (status != HF_OK)
        return status;
    return hfi_zk_ask(op, (struct zk_next){after_watch, .requests = {request}});
}

static hf_status after_leaving(struct zk_operation *op, const struct zk_request *asked)
{
    for (size_t i = 0; i < 2; i++)
        if (asked[i].reply.rc == ZNOAUTH)
            return hfi_zk_refused(op->zk, &asked[i]);
    if (asked[0].verb == ZK_MULTI && asked[0].reply.rc != ZOK) /* so the other seats are left */
        return hfi_zk_dropped();
    op->state->in_doubt = false;
    return HF_BUSY;
}

/* Removes the claim's node, and with `lock_too` the lock's, if that is then empty. */
static hf_status leave(struct zk_operation *op, const struct zk_queue *queue, bool lock_too,
                       zk_continuation *then)
{
    struct zk_request own = {ZK_DELETE, .path = op->own};
    if (op->state->has_seats && hfi_zk_seats_delete(op, queue, &own) != HF_OK)
        return HF_NO_MEMORY;
    op->state->node[0] = '\0';
    op->state->in_doubt = true;
    return hfi_zk_ask(
        op, (struct zk_next){
                then, .requests = {own, {lock_too ? ZK_DELETE : ZK_SKIP, .path = op->lock}}});
}

static hf_status after_deleting_lock(struct zk_operation *op, const struct zk_request *asked)
{
    hf_status status = after_leaving(op, asked);
    if (status != HF_BUSY)
        return hfi_fail_in(status, "the lock's sequence numbers have run out");
    op->step->answer.retry_ms = POLL_MS;
    return asked[1].reply.rc == ZNOTEMPTY ? HF_BUSY : hfi_zk_dropped();
}

/* The server's 32-bit counter has stopped, so new claims have no order. They stay out until the
 * queue has drained, and then delete the lock's node, which starts the count again. A node
 * that has data, or whose path a peer's user chose, may be the application's, and must stay. */
static hf_status start_numbers_afresh(struct zk_operation *op, const struct zk_queue *queue,
                                      const struct Stat *lock)
{
    if (op->zk->layout != ZK_NATIVE || lock->dataLength > 0 || lock->aversion > 0)
        return hfi_fail(HF_UNSUPPORTED,
                        "the sequence numbers of %s have run out; delete that node once it has no "
                        "children, or use another name",
                        op->lock);
    return leave(op, queue, true, after_deleting_lock);
}

static hf_status apply_rule(struct zk_operation *op, const struct zk_queue *queue,
                            const struct Stat *lock)
{
    const struct hfi_claim *claim = op->step->claim;
    const struct zk_place *first_shared = NULL;
    size_t index = 0;
    const char *own = op->state->node;
    for (; index < queue->count && strcmp(queue->places[index].node, own) != 0; index++)
        if (!first_shared && queue->places[index].mode == HF_SHARED)
            first_shared = &queue->places[index];
    if (index == queue->count)
        return hfi_zk_dropped();
    if (hfi_zk_out_of_numbers(&queue->places[index]))
        return start_numbers_afresh(op, queue, lock);
    if (op->state->has_seats && hfi_zk_seats_found(claim, queue) != claim->permits)
        return hfi_zk_dropped();
    if (claim->mode == HF_SHARED && first_shared && first_shared->limit != claim->limit)
        return hfi_fail(HF_INVALID,
                        "the lock '%s' is shared with the limit %" PRIu32 ", not %" PRIu32,
                        claim->name, first_shared->limit, claim->limit);

    struct zk_obstacle obstacle = hfi_zk_obstacle(queue, index);
    if (!obstacle.nearest && !obstacle.full)
        return HF_OK;
    return op->step->ask.queue ? watch(op, obstacle) : leave(op, queue, false, after_leaving);
}

hf_status hfi_zk_decide(struct zk_operation *op, const struct zk_request *listing)
{
    const struct zk_reply *reply = &listing->reply;
    struct zk_claim *state = op->state;
    op->listed = op->trip;
    op->listed_pzxid = reply->stat.pzxid;
    state->watch_set = false;
    state->blocker[0] = '\0';
    if (op->listed.session != state->session)
        return hfi_zk_dropped();
    if (reply->rc == ZNOAUTH)
        return hfi_zk_refused(op->zk, listing);

    hfi_zk_join(op->own, op->lock, state->node);
    struct zk_queue queue;
    hf_status status =
        hfi_zk_parse_queue(op->zk->layout, op->lock, reply->children, reply->size, true, &queue);
    if (status == HF_OK)
        status = apply_rule(op, &queue, &reply->stat);
    free(queue.places);
    return status;
}
