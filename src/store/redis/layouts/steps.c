#include "store/redis/layouts/steps.h"

#include <stdlib.h>

#include "store/redis/topology/routing.h"

static const struct hfi_redis_layout *layout_for(const struct hfi_store *store,
                                                 const struct hfi_claim *claim)
{
    const struct hfi_redis_layout *layout = hfi_redis_layout_of(store);
    return claim->delivery ? layout->deliveries : layout;
}

hf_status hfi_redis_claim(struct hfi_store *store, struct hfi_claim *claim,
                          const struct hfi_ask *ask, struct hfi_answer *answer,
                          const struct hfi_call *call)
{
    const struct hfi_redis_layout *layout = layout_for(store, claim);
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock;
    lock.request = &request;
    hf_status status = layout->write_claim(store, &lock, claim, ask);
    if (status != HF_OK)
        return status;
    status =
        hfi_redis_run(hfi_redis_of(store), &request, 1, hfi_redis_step_flags(HFI_STEP_CLAIM), call);
    answer->unsent = request.unsent;
    if (status == HF_OK)
        status = layout->read_claim(store, request.reply, claim, ask, answer);
    freeReplyObject(request.reply);
    return status;
}

static hf_status read_release(const redisReply *reply)
{
    if (reply->type != REDIS_REPLY_INTEGER)
        return hfi_redis_unexpected();
    return reply->integer == 1 ? HF_OK : HF_LOST;
}

hf_status hfi_redis_release(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call)
{
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock;
    lock.request = &request;
    layout_for(store, claim)->write_release(store, &lock, claim);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1,
                                     hfi_redis_step_flags(HFI_STEP_RELEASE), call);
    if (status == HF_OK)
        status = read_release(request.reply);
    freeReplyObject(request.reply);
    return status;
}

struct hfi_redis_request *hfi_redis_new_requests(size_t count,
                                                 struct hfi_redis_lock_request **locks)
{
    struct hfi_redis_request *requests = malloc(count * (sizeof *requests + sizeof **locks));
    *locks = requests ? (struct hfi_redis_lock_request *)(requests + count) : NULL;
    for (size_t i = 0; requests && i < count; i++)
        (*locks)[i].request = &requests[i];
    return requests;
}

void hfi_redis_end_step(struct hfi_store *store, struct hfi_step *step, const redisReply *reply)
{
    hfi_step_end(step,
                 step->kind == HFI_STEP_RELEASE
                     ? read_release(reply)
                     : layout_for(store, step->claim)
                           ->read_claim(store, reply, step->claim, &step->ask, &step->answer));
}

/* False if the step has ended instead. */
static bool write_step(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                       struct hfi_step *step)
{
    const struct hfi_redis_layout *layout = layout_for(store, step->claim);
    hf_status status = HF_OK;
    if (step->kind == HFI_STEP_RELEASE)
        layout->write_release(store, lock, step->claim);
    else if ((status = layout->write_claim(store, lock, step->claim, &step->ask)) != HF_OK)
        hfi_step_end(step, status);
    return status == HF_OK;
}

hf_status hfi_redis_send_steps(struct hfi_store *store, struct hfi_step *const *steps, size_t count,
                               const struct hfi_call *call)
{
    if (count == 0)
        return HF_OK;
    struct hfi_redis_lock_request *locks;
    struct hfi_redis_request *requests = hfi_redis_new_requests(count, &locks);
    if (!requests)
        return hfi_no_memory();
    struct hfi_step *sent[HFI_BATCH_MAX];
    size_t sent_count = 0;
    for (size_t i = 0; i < count; i++)
        if (write_step(store, &locks[sent_count], steps[i]))
            sent[sent_count++] = steps[i];

    unsigned flags = hfi_redis_step_flags(steps[count - 1]->kind) | HFI_REDIS_SEPARATE;
    hf_status status = hfi_redis_run(hfi_redis_of(store), requests, sent_count, flags, call);
    char cause[HFI_MESSAGE_SIZE];
    hfi_save_error(cause);
    for (size_t i = 0; i < sent_count; i++) {
        redisReply *reply = requests[i].reply;
        sent[i]->answer.unsent = requests[i].unsent;
        if (reply && reply->type == REDIS_REPLY_ERROR)
            hfi_step_end(sent[i], hfi_redis_refusal(&requests[i]));
        else if (reply)
            hfi_redis_end_step(store, sent[i], reply);
        freeReplyObject(reply);
    }
    free(requests);
    return status == HF_OK ? HF_OK : hfi_fail(status, "%s", cause);
}

hf_status hfi_redis_send_batch(hfi_redis_batch_fn send, struct hfi_store *store,
                               struct hfi_step *steps, size_t count, const struct hfi_call *call)
{
    size_t apart = 0;
    while (hfi_redis_of(store)->restart_wait_ms && apart < count &&
           steps[apart].kind == HFI_STEP_RELEASE)
        apart++;
    hf_status status = apart > 0 ? send(store, steps, apart, call) : HF_OK;
    return status == HF_OK && apart < count ? send(store, steps + apart, count - apart, call)
                                            : status;
}

static hf_status send_all(struct hfi_store *store, struct hfi_step *steps, size_t count,
                          const struct hfi_call *call)
{
    struct hfi_step *all[HFI_BATCH_MAX];
    for (size_t i = 0; i < count; i++)
        all[i] = &steps[i];
    return hfi_redis_send_steps(store, all, count, call);
}

hf_status hfi_redis_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                          const struct hfi_call *call)
{
    return hfi_redis_send_batch(send_all, store, steps, count, call);
}

hf_status hfi_redis_end_renewal(struct hfi_renewal *renewal, const redisReply *reply)
{
    if (reply->type != REDIS_REPLY_INTEGER)
        return hfi_redis_unexpected();
    renewal->result = reply->integer == 1    ? HFI_RENEWAL_EXTENDED
                      : reply->integer == -1 ? HFI_RENEWAL_REVOKED
                                             : HFI_RENEWAL_GONE;
    return HF_OK;
}

hf_status hfi_redis_send_renewals(struct hfi_store *store, struct hfi_renewal *const *renewals,
                                  size_t count, const struct hfi_call *call)
{
    if (count == 0)
        return HF_OK;
    struct hfi_redis_lock_request *locks;
    struct hfi_redis_request *requests = hfi_redis_new_requests(count, &locks);
    if (!requests)
        return hfi_no_memory();
    for (size_t i = 0; i < count; i++) {
        layout_for(store, renewals[i]->claim)->write_renewal(store, &locks[i], renewals[i]);
        requests[i].lease_ms = renewals[i]->lease_ms;
    }
    hf_status status = hfi_redis_run(hfi_redis_of(store), requests, count, HFI_REDIS_DURABLE, call);
    for (size_t i = 0; i < count; i++) {
        if (requests[i].reply && hfi_redis_end_renewal(renewals[i], requests[i].reply) != HF_OK)
            status = HF_UNAVAILABLE;
        freeReplyObject(requests[i].reply);
    }
    free(requests);
    return status;
}

hf_status hfi_redis_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                          const struct hfi_call *call)
{
    struct hfi_renewal *all[HFI_BATCH_MAX];
    for (size_t i = 0; i < count; i++)
        all[i] = &renewals[i];
    return hfi_redis_send_renewals(store, all, count, call);
}
