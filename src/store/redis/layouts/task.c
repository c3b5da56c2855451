#include "store/redis/layouts/task.h"

#include <string.h>

#include "base/text.h"
#include "store/redis/layouts/native.h"
#include "store/redis/layouts/steps.h"
#include "store/redis/topology/routing.h"

static const struct hfi_redis_script add_script = {
#include "task_add.lua.inc"
    ,
#include "task_add.lua.sha1"
};

static const struct hfi_redis_script take_script = {
#include "task_take.lua.inc"
    ,
#include "task_take.lua.sha1"
};

static const struct hfi_redis_script finish_script = {
#include "task_finish.lua.inc"
    ,
#include "task_finish.lua.sha1"
};

static const struct hfi_redis_script release_script = {
#include "task_release.lua.inc"
    ,
#include "task_release.lua.sha1"
};

static const struct hfi_redis_script renew_script = {
#include "task_renew.lua.inc"
    ,
#include "task_renew.lua.sha1"
};

/* A reply of task_take.lua. */
enum { DRAINED = -2 };

void hfi_redis_task_script(struct hfi_redis_lock_request *lock, const struct hfi_store *store,
                           const struct hfi_redis_script *script, int key_count, const char *queue)
{
    hfi_redis_key(lock->key, store, "tasks", queue);
    hfi_redis_script(lock->request, script, key_count, lock->key);
    hfi_redis_add_bytes(lock->request, lock->index,
                        hfi_redis_key(lock->index, store, "task-index", queue));
    /* A WRONGTYPE is blamed on this key. The scripts name the other themselves. */
    lock->request->key = lock->index;
}

hf_status hfi_redis_task_may_go_on(const struct hfi_call *call)
{
    if (hfi_now() >= call->deadline)
        return hfi_fail(HF_UNAVAILABLE, "the queue is still sorting very many overdue tasks");
    return hfi_call_check(call);
}

hf_status hfi_redis_task_add(struct hfi_store *store, const struct hfi_task_add *add,
                             const struct hfi_call *call)
{
    char id[2 + HF_TASK_ID_SIZE];
    char sender[2 + HFI_CLAIM_ID_LENGTH + 1];
    stpcpy(stpcpy(id, "i:"), add->id);
    stpcpy(stpcpy(sender, "s:"), add->sender);
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock;
    lock.request = &request;
    hfi_redis_task_script(&lock, store, &add_script, 2, add->queue);
    hfi_redis_add(&request, id);
    hfi_redis_add_bytes(&request, add->data, add->size);
    hfi_redis_add_int(&request, add->delay_ms);
    hfi_redis_add(&request, sender);
    hfi_redis_add_int(&request, add->sequence);
    hfi_redis_add_int(&request, add->remember_ms);
    hf_status status =
        hfi_redis_run(hfi_redis_of(store), &request, 1, HFI_REDIS_ONCE | HFI_REDIS_DURABLE, call);
    if (status == HF_OK && request.reply->type != REDIS_REPLY_INTEGER) {
        hfi_redis_unexpected();
        status = HF_IN_DOUBT;
    } else if (status == HF_OK && request.reply->integer != 1) {
        status = HF_CONFLICT;
    }
    freeReplyObject(request.reply);
    return status;
}

static hf_status write_take(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                            const struct hfi_claim *claim, const struct hfi_ask *ask)
{
    struct hfi_redis_request *request = lock->request;
    hfi_redis_task_script(lock, store, &take_script, 3, claim->name);
    hfi_redis_add_bytes(request, lock->counter,
                        hfi_redis_counter_key(lock->counter, store, claim->name));
    hfi_redis_add(request, claim->id);
    hfi_redis_add_bytes(request, lock->holder, hfi_redis_describe(lock->holder, claim));
    hfi_redis_add_int(request, ask->lease_ms);
    hfi_redis_add_int(request, claim->delivery->attempts);
    hfi_redis_add_int(request, ask->queue ? ask->wait_lease_ms : 0);
    hfi_redis_add_int(request, claim->delivery->drain);
    request->lease_ms = ask->lease_ms;
    return HF_OK;
}

/* HFI_REDIS_TASK_AGAIN comes out as HF_BUSY with that as its retry_ms. */
static hf_status read_take(struct hfi_store *store, const redisReply *reply,
                           struct hfi_claim *claim, const struct hfi_ask *ask,
                           struct hfi_answer *answer)
{
    if (reply->type == REDIS_REPLY_INTEGER) {
        if (reply->integer == DRAINED)
            return HF_NOT_FOUND;
        answer->lease_ms = ask->wait_lease_ms;
        answer->retry_ms = reply->integer;
        if (ask->queue && reply->integer != HFI_REDIS_TASK_AGAIN)
            answer->retry_ms = hfi_redis_native_listen(store, claim->name, answer->retry_ms);
        return HF_BUSY;
    }
    int64_t token;
    int64_t number;
    int64_t attempt;
    redisReply *const *parts = reply->element;
    if (!hfi_redis_reply_is(reply, "sssss") || !hfi_parse_int(parts[0]->str, &token) ||
        !hfi_parse_int(parts[1]->str, &number) || !hfi_parse_int(parts[2]->str, &attempt))
        return hfi_redis_unexpected();
    answer->token = token;
    answer->lease_ms = ask->lease_ms;
    return hfi_task_deliver(claim, number, attempt, parts[3]->str, parts[3]->len, parts[4]->str,
                            parts[4]->len);
}

static void write_release(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                          const struct hfi_claim *claim)
{
    const struct hfi_delivery *delivery = claim->delivery;
    enum hfi_task_outcome outcome = delivery->number ? delivery->outcome : HFI_TASK_PUT_BACK;
    struct hfi_redis_request *request = lock->request;
    hfi_redis_task_script(lock, store,
                          outcome == HFI_TASK_FINISHED ? &finish_script : &release_script, 2,
                          claim->name);
    hfi_redis_add(request, claim->id);
    if (outcome == HFI_TASK_FINISHED) {
        hfi_redis_add_int(request, delivery->number);
    } else if (outcome == HFI_TASK_PUT_BACK) {
        hfi_redis_add(request, "back");
    } else {
        hfi_redis_add(request, "fail");
        hfi_redis_add_int(request, outcome == HFI_TASK_FAILED ? delivery->delay_ms : 0);
        hfi_redis_add(request, outcome == HFI_TASK_FAILED ? delivery->reason : "");
    }
}

static void write_renewal(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                          struct hfi_renewal *renewal)
{
    hfi_redis_task_script(lock, store, &renew_script, 2, renewal->claim->name);
    hfi_redis_add(lock->request, renewal->claim->id);
    hfi_redis_add_int(lock->request, renewal->claim->token);
    hfi_redis_add_int(lock->request, renewal->lease_ms);
}

const struct hfi_redis_layout hfi_redis_deliveries = {.write_claim = write_take,
                                                      .read_claim = read_take,
                                                      .write_release = write_release,
                                                      .write_renewal = write_renewal};

static bool must_go_on(hf_status status, const struct hfi_answer *answer)
{
    return status == HF_BUSY && answer->retry_ms == HFI_REDIS_TASK_AGAIN;
}

/* Repeats a take until the oldest ready task is known. */
static hf_status go_on(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                       struct hfi_answer *answer, const struct hfi_call *call)
{
    hf_status status;
    do {
        answer->retry_ms = 0;
        status = hfi_redis_task_may_go_on(call);
        if (status == HF_OK)
            status = hfi_redis_claim(store, claim, ask, answer, call);
    } while (must_go_on(status, answer));
    return status;
}

hf_status hfi_redis_task_take(struct hfi_store *store, struct hfi_claim *claim,
                              const struct hfi_ask *ask, struct hfi_answer *answer,
                              const struct hfi_call *call)
{
    hf_status status = hfi_redis_claim(store, claim, ask, answer, call);
    return must_go_on(status, answer) ? go_on(store, claim, ask, answer, call) : status;
}

hf_status hfi_redis_task_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                               const struct hfi_call *call)
{
    hf_status status = hfi_redis_batch(store, steps, count, call);
    char cause[HFI_MESSAGE_SIZE];
    hfi_save_error(cause);
    for (struct hfi_step *step = steps; step < steps + count; step++)
        if (step->kind == HFI_STEP_CLAIM && must_go_on(step->status, &step->answer))
            hfi_step_end(step, go_on(store, step->claim, &step->ask, &step->answer, call));
    return status == HF_OK ? HF_OK : hfi_fail(status, "%s", cause);
}
