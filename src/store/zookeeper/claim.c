/* Finding out whose turn it is. */
#include "store/zookeeper/claim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/zookeeper/wait.h"

/* A session ends in one transaction that names all its nodes. Were that larger than the servers'
 * jute.maxbuffer, they could neither replicate it nor restart. */
enum { SESSION_BYTES_MAX = 1000000, NODE_BYTES = ZK_OWN_NODE_SIZE - 8 };

enum { POLL_MS = 50 };

/* Lists the queue again, unless the claim and its blocker are both still there: HF_BUSY. */
static hf_status look_again(struct zk_turn *turn)
{
    const struct zk_claim *state = turn->state;
    struct zk_request requests[3] = {
        {.verb = hfi_zk_needs_confirming(turn->zk) ? ZK_CONFIRM : ZK_SKIP}};
    if (state->blocker[0] && hfi_zk_wait_is_quiet(turn->zk, turn->claim->id)) {
        char blocker[ZK_PATH_SIZE];
        hfi_zk_join(blocker, turn->lock, state->blocker);
        hfi_zk_join(turn->own, turn->lock, state->node);
        requests[1] = (struct zk_request){ZK_EXISTS, .path = turn->own};
        requests[2] = (struct zk_request){ZK_EXISTS, .path = blocker};
        hf_status status = hfi_zk_run(turn->zk, requests, 3, &turn->receipt, turn->call);
        if (status != HF_OK)
            return status;
        if (requests[1].reply.rc == ZOK && requests[2].reply.rc == ZOK)
            return HF_BUSY;
        requests[0].verb = ZK_SKIP;
    }
    return hfi_zk_run_and_list(turn, requests, 2);
}

/* Asks to hear of the obstacle's going. HF_OK if it has gone already, and that was the grant. */
static hf_status watch(struct zk_turn *turn, struct zk_obstacle obstacle)
{
    struct zk_store *zk = turn->zk;
    struct zk_claim *state = turn->state;
    char blocker[ZK_PATH_SIZE];
    struct zk_request request = {ZK_CHILDREN, turn->lock, .watch = true};
    stpcpy(state->blocker, obstacle.nearest ? obstacle.nearest->node : "");
    if (obstacle.nearest) {
        request.verb = ZK_GET;
        request.path = hfi_zk_join(blocker, turn->lock, state->blocker);
    }
    /* A Curator writer can leave a reader in its place, which no earlier listing shows. */
    bool decisive = obstacle.only && zk->layout != ZK_CURATOR_RW;
    state->waited = true;
    hf_status status =
        hfi_zk_wait_on(zk, turn->claim, turn->own, request.path, decisive ? state->token : 0);
    if (status == HF_OK)
        status = hfi_zk_run(zk, &request, 1, NULL, turn->call);
    if (status != HF_OK || request.reply.rc != ZOK)
        state->blocker[0] = '\0';
    if (status != HF_OK)
        return status;
    hfi_zk_free_replies(&request, 1);

    if (request.reply.rc == ZNONODE && decisive)
        return HF_OK;
    if (request.reply.rc == ZNOAUTH)
        turn->answer->retry_ms = POLL_MS;
    else if (request.reply.rc != ZOK ||
             (!obstacle.nearest && request.reply.stat.pzxid != turn->listing.reply.stat.pzxid))
        hfi_wake(&zk->base, turn->claim->id, 0);
    return HF_BUSY;
}

/* Removes the claim's node, and with `lock_too` the lock's, if that is then empty. */
static hf_status leave(struct zk_turn *turn, bool lock_too, bool *lock_gone)
{
    struct zk_request requests[] = {{ZK_DELETE, .path = turn->own},
                                    {lock_too ? ZK_DELETE : ZK_SKIP, .path = turn->lock}};
    turn->state->node[0] = '\0';
    turn->state->in_doubt = true;
    hf_status status = hfi_zk_run(turn->zk, requests, 2, NULL, turn->call);
    for (size_t i = 0; i < 2 && status == HF_OK; i++)
        if (requests[i].reply.rc == ZNOAUTH)
            status = hfi_zk_refused(turn->zk, &requests[i]);
    turn->state->in_doubt = status != HF_OK;
    *lock_gone = lock_too && requests[1].reply.rc != ZNOTEMPTY;
    return status;
}

/* The server's 32-bit counter has stopped, so new claims have no order. They stay out until the
 * queue has drained, and then delete the lock's node, which starts the count again. A node
 * that has data, or whose path a peer's user chose, may be the application's, and must stay. */
static hf_status start_numbers_afresh(struct zk_turn *turn)
{
    const struct Stat *lock = &turn->listing.reply.stat;
    if (turn->zk->layout != ZK_NATIVE || lock->dataLength > 0 || lock->aversion > 0)
        return hfi_fail(HF_UNSUPPORTED,
                        "the sequence numbers of %s have run out; delete that node once it has no "
                        "children, or use another name",
                        turn->lock);
    bool afresh;
    hf_status status = leave(turn, true, &afresh);
    if (status == HF_DENIED)
        return hfi_fail_in(status, "the lock's sequence numbers have run out");
    if (status != HF_OK)
        return status;
    turn->answer->retry_ms = POLL_MS;
    return afresh ? hfi_zk_dropped() : HF_BUSY;
}

static hf_status decide(struct zk_turn *turn, const struct zk_queue *queue, bool may_wait)
{
    const struct hfi_claim *claim = turn->claim;
    const struct zk_place *first_shared = NULL;
    size_t index = 0;
    const char *own = turn->state->node;
    for (; index < queue->count && strcmp(queue->places[index].node, own) != 0; index++)
        if (!first_shared && queue->places[index].mode == HF_SHARED)
            first_shared = &queue->places[index];
    if (index == queue->count)
        return hfi_zk_dropped();
    if (hfi_zk_out_of_numbers(&queue->places[index]))
        return start_numbers_afresh(turn);
    if (claim->mode == HF_SHARED && first_shared && first_shared->limit != claim->limit)
        return hfi_fail(HF_INVALID,
                        "the lock '%s' is shared with the limit %" PRIu32 ", not %" PRIu32,
                        claim->name, first_shared->limit, claim->limit);

    struct zk_obstacle obstacle = hfi_zk_obstacle(queue, index);
    if (!obstacle.nearest && !obstacle.full)
        return HF_OK;
    if (may_wait)
        return watch(turn, obstacle);
    hf_status status = leave(turn, false, &(bool){false});
    return status == HF_OK ? HF_BUSY : status;
}

static hf_status take_turn(struct zk_turn *turn, bool may_wait)
{
    const struct zk_claim *state = turn->state;
    hf_status status = state->node[0] ? look_again(turn) : hfi_zk_enter(turn);
    if ((status == HF_OK || status == HF_BUSY) && turn->receipt.session != state->session)
        return hfi_zk_dropped();
    if (status != HF_OK)
        return status;
    const struct zk_reply *listing = &turn->listing.reply;
    if (listing->rc == ZNOAUTH)
        return hfi_zk_refused(turn->zk, &turn->listing);

    hfi_zk_join(turn->own, turn->lock, state->node);
    struct zk_queue queue;
    status = hfi_zk_parse_queue(turn->zk->layout, turn->lock, listing->children, listing->size,
                                true, &queue);
    if (status == HF_OK)
        status = decide(turn, &queue, may_wait);
    free(queue.places);
    return status;
}

static hf_status admit(struct zk_store *zk, struct hfi_claim *claim, const char *lock)
{
    if (zk->layout == ZK_CURATOR && claim->mode == HF_SHARED)
        return hfi_fail(HF_UNSUPPORTED, "compat=curator has no shared mode; use compat=curator-rw");
    if (zk->layout != ZK_NATIVE && claim->limit)
        return hfi_fail(HF_UNSUPPORTED, "compat=curator-rw has no limit on shared holders");
    struct zk_claim *state = claim->state = calloc(1, sizeof *state);
    if (!state)
        return hfi_no_memory();
    state->path_bytes = strlen(lock) + NODE_BYTES;
    if (atomic_fetch_add(&zk->path_bytes, state->path_bytes) + state->path_bytes >
        SESSION_BYTES_MAX)
        return hfi_fail(HF_INVALID, "this client has reached the limit of 1 MB of paths in one "
                                    "ZooKeeper session; spread the locks over more clients");
    return HF_OK;
}

void hfi_zk_claim_forget(struct zk_store *zk, const struct hfi_claim *claim)
{
    struct zk_claim *state = claim->state;
    zk->path_bytes -= state->path_bytes;
    state->path_bytes = 0;
    if (state->waited)
        hfi_zk_wait_forget(zk, claim->id);
}

hf_status hfi_zk_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                       struct hfi_answer *answer, const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    struct zk_turn turn = {.zk = zk, .claim = claim, .call = call, .answer = answer};
    hf_status status = hfi_zk_lock_path(zk, claim->name, turn.lock);
    if (status == HF_OK && !claim->state)
        status = admit(zk, claim, turn.lock);
    if (status != HF_OK)
        return status;
    turn.state = claim->state;
    status = take_turn(&turn, ask->queue);
    hfi_zk_free_replies(&turn.listing, 1);

    if (status == HF_OK && turn.state->waited)
        hfi_zk_wait_granted(zk, claim->id);
    if (status == HF_BUSY && !ask->queue)
        hfi_zk_claim_forget(zk, claim);
    if (status == HF_OK || status == HF_BUSY) {
        answer->token = turn.state->token;
        answer->tokens = (uint32_t)hfi_min(ask->tokens, hfi_zk_tokens_per_node(zk->layout));
        answer->lease_ms = turn.receipt.lease_ms;
        answer->since = hfi_min(answer->since, turn.receipt.since);
    }
    return status;
}
