#include "store/zookeeper/batch.h"

#include <stdlib.h>
#include <string.h>

#include "store/zookeeper/enter.h"
#include "store/zookeeper/release.h"

enum progress { NOT_BEGUN, UNDER_WAY, ENDED };

struct member {
    enum progress progress;
    const struct member *earlier; /* the nearest one before it with the same name, or NULL */
    struct zk_operation op;
};

struct batch {
    struct zk_store *zk;
    const struct hfi_call *call;
    bool lone; /* its one step is this file's own, and leaves its message with the thread */
    size_t count;
    struct member *members;
    struct zk_request *requests; /* a ZK_CONFIRM, and then those of each member under way */
    char made_parent[ZK_PATH_SIZE];
};

/* Takes what a function of the operation's chain has returned. */
static void advance(const struct batch *batch, struct member *member, hf_status status)
{
    struct zk_operation *op = &member->op;
    member->progress = op->next.then ? UNDER_WAY : ENDED;
    if (member->progress == UNDER_WAY)
        return;
    free(op->seat_steps);
    if (op->step->kind == HFI_STEP_CLAIM)
        hfi_zk_claim_end(op, status);
    else
        hfi_zk_release_end(op, status);
    if (batch->lone)
        op->step->status = status;
    else
        hfi_step_end(op->step, status);
}

static bool alike(const struct hfi_step *a, const struct hfi_step *b)
{
    return a->kind == b->kind && a->claim->mode == b->claim->mode &&
           a->claim->limit == b->claim->limit && a->ask.queue == b->ask.queue;
}

/* A claim waits for the earlier steps of its name, which may need several round trips. But once the
 * first of them has ended, and so has seen to the lock's node, claims that are alike go together.
 */
static bool may_begin(const struct member *member)
{
    const struct hfi_step *step = member->op.step;
    if (step->kind == HFI_STEP_RELEASE)
        return true;
    for (const struct member *other = member->earlier; other; other = other->earlier) {
        bool together = other->progress == UNDER_WAY && other->earlier &&
                        alike(other->earlier->op.step, step) && alike(other->op.step, step);
        if (other->progress != ENDED && !together)
            return false;
    }
    return true;
}

/* Begins the operations that may, and returns the number of requests for the next round trip. */
static size_t gather(struct batch *batch)
{
    size_t count = 1;
    batch->requests[0] = (struct zk_request){.verb = ZK_SKIP};
    for (struct member *member = batch->members; member < batch->members + batch->count; member++) {
        struct zk_operation *op = &member->op;
        if (member->progress == NOT_BEGUN && may_begin(member))
            advance(batch, member,
                    op->step->kind == HFI_STEP_CLAIM ? hfi_zk_claim_begin(op)
                                                     : hfi_zk_release_begin(op));
        if (member->progress != UNDER_WAY)
            continue;
        if (op->next.confirm)
            batch->requests[0].verb = ZK_CONFIRM;
        memcpy(batch->requests + count, op->next.requests, sizeof op->next.requests);
        count += ZK_REQUESTS_MAX;
    }
    return count > 1 ? count : 0;
}

/* `status` is that of the round trip as a whole. */
static hf_status resume(const struct batch *batch, struct zk_operation *op,
                        const struct zk_request *asked, hf_status status)
{
    zk_continuation *then = op->next.then;
    op->next.then = NULL;
    if (op->next.creates && op->trip.sent)
        op->state->in_doubt = true;
    if (status == HF_OK && op->next.confirm)
        status = hfi_zk_check_replies(batch->zk, batch->requests, 1);
    if (status == HF_OK)
        status = hfi_zk_check_replies(batch->zk, asked, ZK_REQUESTS_MAX);
    return status == HF_OK ? then(op, asked) : status;
}

static hf_status run_round_trip(struct batch *batch, size_t count)
{
    struct zk_round_trip trip;
    hf_status status = hfi_zk_send(batch->zk, batch->requests, count, &trip, batch->call);
    batch->made_parent[0] = '\0';
    const struct zk_request *asked = batch->requests + 1;
    for (struct member *member = batch->members; member < batch->members + batch->count; member++) {
        if (member->progress != UNDER_WAY)
            continue;
        member->op.trip = trip;
        advance(batch, member, resume(batch, &member->op, asked, status));
        asked += ZK_REQUESTS_MAX;
    }
    hfi_zk_free_replies(batch->requests, count);
    return status;
}

static hf_status run(struct batch *batch, struct hfi_step *steps)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct member *member = &batch->members[i];
        *member = (struct member){
            .op = {batch->zk, batch->call, &steps[i], .made_parent = batch->made_parent}};
        for (size_t j = i; j-- > 0 && !member->earlier;)
            if (strcmp(steps[j].claim->name, steps[i].claim->name) == 0)
                member->earlier = &batch->members[j];
    }
    hf_status status = HF_OK;
    for (size_t count; status == HF_OK && (count = gather(batch)) > 0;)
        status = run_round_trip(batch, count);
    return status;
}

hf_status hfi_zk_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                       const struct hfi_call *call)
{
    struct batch batch = {(struct zk_store *)store, call, .count = count,
                          .members = malloc(count * sizeof *batch.members),
                          .requests =
                              malloc((1 + count * ZK_REQUESTS_MAX) * sizeof *batch.requests)};
    hf_status status = batch.members && batch.requests ? run(&batch, steps) : hfi_no_memory();
    free(batch.members);
    free(batch.requests);
    return status;
}

static hf_status run_alone(struct hfi_store *store, struct hfi_step *step,
                           const struct hfi_call *call)
{
    struct member member;
    struct zk_request requests[1 + ZK_REQUESTS_MAX];
    struct batch batch = {
        (struct zk_store *)store, call, .lone = true, .count = 1, .members = &member,
        .requests = requests};
    run(&batch, step);
    return step->status;
}

hf_status hfi_zk_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                       struct hfi_answer *answer, const struct hfi_call *call)
{
    struct hfi_step step = {HFI_STEP_CLAIM, claim, *ask, *answer, .status = HF_UNAVAILABLE};
    hf_status status = run_alone(store, &step, call);
    *answer = step.answer;
    return status;
}

hf_status hfi_zk_release(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_call *call)
{
    /* A release does not write to the claim. */
    struct hfi_step step = {HFI_STEP_RELEASE, (struct hfi_claim *)claim, .status = HF_UNAVAILABLE};
    return run_alone(store, &step, call);
}
