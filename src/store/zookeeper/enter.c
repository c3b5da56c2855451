#include "store/zookeeper/enter.h"

#include <string.h>
#include <uthash.h>

#include "store/zookeeper/decide.h"
#include "store/zookeeper/seats.h"
#include "store/zookeeper/tree.h"
#include "store/zookeeper/waiters.h"

static hf_status adopt(struct zk_operation *op, const char *path, const struct Stat *stat,
                       const struct zk_request *listing)
{
    struct zk_claim *state = op->state;
    const char *node = basename(path);
    if (strlen(node) >= sizeof state->node)
        return hfi_fail(HF_UNAVAILABLE, "the server misnamed the claim's node");
    stpcpy(state->node, node);
    state->in_doubt = false;
    state->session = stat->ephemeralOwner;
    state->token = hfi_zk_token(op->zk->layout, stat);
    return hfi_zk_decide(op, listing);
}

/* Whether this client has claimed the name lately. A wrong answer costs only a request. */
static bool is_familiar(struct zk_store *zk, const char *name)
{
    unsigned hash;
    HASH_VALUE(name, strlen(name), hash);
    return atomic_exchange(&zk->recent[hash % ZK_RECENT_NAMES], hash) == hash;
}

/* Acts on a create that failed. HF_OK if it is worth repeating. */
static hf_status mend(struct zk_operation *op, int lock_rc, int claim_rc)
{
    struct zk_store *zk = op->zk;
    if (claim_rc != ZNONODE || lock_rc == ZNOAUTH) {
        int rc = claim_rc == ZNONODE ? lock_rc : claim_rc;
        return hfi_zk_refused(zk, &(struct zk_request){.path = op->lock, .reply.rc = rc});
    }
    if (lock_rc != ZNONODE)
        return HF_OK;
    char parent[ZK_PATH_SIZE];
    stpcpy(parent, op->lock);
    char *slash = strrchr(parent, '/');
    slash[slash == parent] = '\0';
    if (strcmp(parent, op->made_parent) == 0)
        return HF_OK;
    /* This is rare, so the rest of a batch may wait for it. */
    hf_status status = hfi_zk_make_path(zk, parent, strlen(zk->locks), op->call);
    if (status == HF_OK)
        stpcpy(op->made_parent, parent);
    return status;
}

static zk_continuation after_create;
static zk_continuation after_search;

static hf_status ask_to_create(struct zk_operation *op, bool lock_too)
{
    char prefix[ZK_OWN_NODE_SIZE];
    hfi_zk_node_prefix(op->zk->layout, op->step->claim, prefix);
    hfi_zk_join(op->own, op->lock, prefix);
    size_t size = hfi_zk_describe(op->step->claim, op->description);
    struct zk_request lock = {lock_too ? ZK_CREATE : ZK_SKIP, op->lock, .mode = ZOO_CONTAINER};
    struct zk_request own = {ZK_CREATE, op->own, op->description, size,
                             .mode = ZOO_EPHEMERAL | ZOO_SEQUENCE};
    if (op->state->has_seats && hfi_zk_seats_create(op, size, &own) != HF_OK)
        return HF_NO_MEMORY;
    struct zk_request list = {ZK_CHILDREN, .path = op->lock};
    return hfi_zk_ask(
        op, (struct zk_next){after_create, .creates = true, .requests = {lock, own, list}});
}

static hf_status after_create(struct zk_operation *op, const struct zk_request *asked)
{
    const struct zk_reply *lock = &asked[0].reply;
    const struct zk_reply *created = &asked[1].reply;
    op->state->in_doubt = created->rc == ZOK;
    /* A peer may count on the lock's node staying. */
    op->state->one_off = !op->familiar && lock->rc == ZOK && op->zk->layout == ZK_NATIVE;
    if (created->rc == ZOK && op->state->has_seats) /* a transaction tells no name, and no zxid */
        return after_search(op, &asked[2]);
    if (created->rc == ZOK)
        return adopt(op, created->value, &created->stat, &asked[2]);
    hf_status status = mend(op, lock->rc, created->rc);
    return status == HF_OK ? ask_to_create(op, true) : status;
}

/* One round trip, unless the lock's node has gone since this client last used it. */
static hf_status create(struct zk_operation *op)
{
    op->familiar = is_familiar(op->zk, op->step->claim->name);
    return ask_to_create(op, !op->familiar);
}

static hf_status after_looking_for_room(struct zk_operation *op, const struct zk_request *listing)
{
    struct zk_queue queue;
    op->listed = op->trip;
    hf_status status = hfi_zk_parse_queue(op->zk->layout, op->lock, listing->reply.children,
                                          listing->reply.size, true, &queue);
    if (status == HF_OK)
        status = hfi_zk_seats_would_wait(op->step->claim, &queue) ? HF_BUSY : create(op);
    free(queue.places);
    return status;
}

static hf_status after_reading_own_node(struct zk_operation *op, const struct zk_request *asked)
{
    const struct zk_reply *own = &asked[0].reply;
    return own->rc == ZOK ? adopt(op, op->own, &own->stat, &asked[1]) : hfi_zk_dropped();
}

static hf_status after_search(struct zk_operation *op, const struct zk_request *listing)
{
    if (listing->reply.rc == ZNOAUTH)
        return hfi_zk_refused(op->zk, listing);
    const char *node =
        hfi_zk_find_node(op->step->claim, listing->reply.children, listing->reply.size);
    /* Seats that have outlasted their last one must be released first. */
    if (!node)
        return hfi_zk_seats_remain(op->step->claim, &listing->reply) ? hfi_zk_dropped()
                                                                     : create(op);
    struct zk_request own = {ZK_EXISTS, .path = hfi_zk_join(op->own, op->lock, node)};
    struct zk_request list = {ZK_CHILDREN, .path = op->lock};
    return hfi_zk_ask(op, (struct zk_next){after_reading_own_node, .requests = {own, list}});
}

static hf_status after_checking_nodes(struct zk_operation *op, const struct zk_request *asked)
{
    if (asked[0].reply.rc != ZOK || asked[1].reply.rc != ZOK)
        return hfi_zk_list_lock(op, false, hfi_zk_decide);
    op->listed = op->trip;
    return op->listed.session == op->state->session ? HF_BUSY : hfi_zk_dropped();
}

/* Lists the queue again, unless the claim and its blocker are both still there: HF_BUSY. */
static hf_status look_again(struct zk_operation *op)
{
    const struct zk_claim *state = op->state;
    bool confirm = hfi_zk_needs_confirming(op->zk);
    if (!state->blocker[0] || !hfi_zk_waiter_is_watching(op->zk, op->step->claim->id))
        return hfi_zk_list_lock(op, confirm, hfi_zk_decide);
    struct zk_request own = {ZK_EXISTS, .path = hfi_zk_join(op->own, op->lock, state->node)};
    struct zk_request blocker = {ZK_EXISTS,
                                 .path = hfi_zk_join(op->blocker, op->lock, state->blocker)};
    return hfi_zk_ask(op,
                      (struct zk_next){after_checking_nodes, confirm, .requests = {own, blocker}});
}

hf_status hfi_zk_claim_begin(struct zk_operation *op)
{
    struct hfi_claim *claim = op->step->claim;
    hf_status status = hfi_zk_lock_path(op->zk, claim->name, op->lock);
    if (status == HF_OK && !claim->state)
        status = hfi_zk_claim_admit(op->zk, claim, op->lock);
    if (status != HF_OK) {
        op->step->answer.unsent = true;
        return status;
    }
    op->state = claim->state;
    if (op->state->node[0])
        return look_again(op);
    /* Seats that a try cannot keep would turn away smaller tries meanwhile, so it looks first. */
    if (op->state->has_seats && !op->step->ask.queue && !op->state->in_doubt)
        return hfi_zk_list_lock(op, true, after_looking_for_room);
    /* After a create that was not answered, a write goes first: by the time that it is committed,
     * the create has been applied or never will be. */
    return op->state->in_doubt ? hfi_zk_list_lock(op, true, after_search) : create(op);
}

void hfi_zk_claim_end(struct zk_operation *op, hf_status status)
{
    struct hfi_step *step = op->step;
    if (status == HF_OK && op->state->waited)
        hfi_zk_waiter_granted(op->zk, step->claim->id);
    if (status == HF_BUSY && !step->ask.queue)
        hfi_zk_claim_forget(op->zk, step->claim);
    if (status == HF_OK || status == HF_BUSY)
        hfi_zk_claim_answer(op->zk, step, &op->listed);
}
