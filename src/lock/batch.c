#include "lock/batch.h"

#include <stdlib.h>

#include "base/check.h"
#include "lock/acquire.h"
#include "lock/keyed.h"
#include "lock/monitor.h"
#include "lock/release.h"
#include "lock/timers.h"

static struct hfi_own_claim *claim_of(const struct hfi_step *step)
{
    return HFI_CONTAINER(step->claim, struct hfi_own_claim, stored);
}

/* The waiters that queue behind a claim inside the client end by its answers too. */
static hfi_time first_deadline(const struct hfi_waiter *waiter)
{
    hfi_time first = waiter->wait.deadline;
    for (const struct hfi_waiter *it = waiter->entry->queue; it; it = it->next)
        first = hfi_min(first, it->wait.deadline);
    return first;
}

/* Returns how long the waiters among them can wait for a reply and still keep their places. */
static hfi_time prepare_steps(struct hfi_batch *batch, hfi_time now)
{
    hfi_time patience = HFI_NEVER;
    batch->begun = true;
    for (size_t i = 0; i < batch->count; i++) {
        struct hfi_own_claim *claim = batch->claims[i];
        struct hfi_step *step = &batch->steps[i];
        HFI_CHECK(!claim->in_flight);
        claim->in_flight = true;
        claim->refs++;
        *step = (struct hfi_step){
            .kind = HFI_STEP_RELEASE, .status = HF_UNAVAILABLE, .claim = &claim->stored};
        if (claim->state == HFI_CLAIM_RELEASING)
            continue;
        struct hfi_wait *wait = &claim->waiter->wait;
        step->kind = HFI_STEP_CLAIM;
        step->ask = hfi_wait_ask(wait, claim->waiter->options.lease_ms);
        if (claim->client->store->ops->answers_from_memory)
            step->ask.deadline = first_deadline(claim->waiter);
        step->ask.alone = claim->client->holds.count == 0 && claim->client->waiters.count == 1;
        step->ask.detached = claim->waiter->detached;
        hfi_wait_sent(wait, now);
        patience = hfi_min(patience, hfi_wait_patience(wait, step->ask.lease_ms));
    }
    return patience;
}

static bool is_keyed_release(const struct hfi_step *step)
{
    return step->kind == HFI_STEP_RELEASE && hfi_claim_is_keyed(step->claim);
}

static hf_status send_one(struct hfi_store *store, struct hfi_step *step,
                          const struct hfi_call *call)
{
    const struct hfi_store_ops *ops = store->ops;
    bool is_task = step->claim->delivery;
    if (is_keyed_release(step))
        return (claim_of(step)->granted_at ? hfi_keyed_release
                                           : hfi_keyed_withdraw)(store, step->claim, call);
    if (step->kind == HFI_STEP_RELEASE)
        return (is_task ? ops->tasks->release : ops->release)(store, step->claim, call);
    return (is_task ? ops->tasks->take : ops->claim)(store, step->claim, &step->ask, &step->answer,
                                                     call);
}

/* One attempt. Every step ends with a status, and a failed one with a message. */
static void attempt(struct hfi_store *store, struct hfi_step *steps, size_t count, bool polls,
                    const struct hfi_call *call)
{
    hfi_time sent = hfi_now(); /* each lease counts from here */
    bool one_by_one = count == 1 && !polls;
    for (size_t i = 0; i < count; i++) {
        one_by_one |= is_keyed_release(&steps[i]);
        free(steps[i].message);
        steps[i].message = NULL;
        steps[i].look_again = false;
        steps[i].answer = (struct hfi_answer){.tokens = 1, .since = sent};
    }
    const struct hfi_store_ops *ops = store->ops;
    if (one_by_one) {
        for (size_t i = 0; i < count; i++)
            hfi_step_end(&steps[i], send_one(store, &steps[i], call));
        return;
    }
    hf_status status = steps->claim->delivery ? ops->tasks->batch(store, steps, count, call)
                       : polls                ? ops->keep_waiting(store, steps, count, call)
                                              : ops->batch(store, steps, count, call);
    for (size_t i = 0; i < count && status != HF_OK; i++)
        if (steps[i].status == HF_UNAVAILABLE && !steps[i].message)
            hfi_step_end(&steps[i], status);
}

/* Moves the steps that are worth a second attempt to the front, in order, and returns how many. */
static size_t choose_resends(struct hfi_batch *batch)
{
    struct hfi_step *steps = batch->steps;
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (steps[i].resent || steps[i].answer.rest_ms > 0 ||
            !hfi_client_may_resend(batch->lane->client, steps[i].status, &batch->call))
            continue;
        struct hfi_step step = steps[i];
        step.resent = true;
        step.sent_before = !step.answer.unsent;
        steps[i] = steps[count];
        steps[count++] = step;
    }
    return count;
}

/* Checks a step's answer, and puts the store's address in its message. */
static void conclude(hf_client *client, struct hfi_step *step)
{
    struct hfi_answer *answer = &step->answer;
    answer->unsent &= !step->sent_before;
    answer->cut_short |= client->store->ops->sets_the_lease;
    if (step->kind == HFI_STEP_CLAIM && step->status == HF_OK &&
        (answer->token <= 0 || answer->token > INT64_MAX - answer->tokens))
        hfi_step_end(step, hfi_fail(HF_INVALID, "the store granted a token that is out of range"));
    if (step->status == HF_OK || step->status == HF_BUSY) {
        hfi_reached(client->store);
        return;
    }
    hfi_set_error("%s", step->message ? step->message : hf_status_text(step->status));
    hfi_step_end(step, hfi_client_finish(client, step->status));
}

/* Begins the batch, and returns the call for its first attempt. */
static struct hfi_call begin(struct hfi_batch *batch, hfi_time now)
{
    hfi_time patience = prepare_steps(batch, now);
    if (batch->patience_ms > 0)
        patience = hfi_min(patience, hfi_after(now, batch->patience_ms));
    struct hfi_call first = batch->call;
    /* Until the store has answered once, a failure ends a wait, so there is no second attempt. */
    if (patience != HFI_NEVER && batch->lane->client->store->reached) {
        int64_t ms = hfi_lane_patience_ms(batch->lane, (patience - now) / HFI_MS);
        if (hfi_after(now, 2 * ms) <= first.deadline)
            first.deadline = hfi_after(now, ms);
    }
    return first;
}

void hfi_batch_send(struct hfi_batch *batch)
{
    hf_client *client = batch->lane->client;
    hfi_time start = hfi_now();
    struct hfi_call call = batch->begun ? batch->call : begin(batch, start);
    pthread_mutex_unlock(&client->mutex);

    attempt(client->store, batch->steps, batch->count, batch->polls, &call);
    batch->resends = choose_resends(batch);
    bool served = false;
    for (size_t i = batch->resends; i < batch->count; i++) {
        conclude(client, &batch->steps[i]);
        served |= batch->steps[i].status != HF_UNAVAILABLE;
    }
    hfi_time duration = hfi_now() - start;

    pthread_mutex_lock(&client->mutex);
    batch->served |= served;
    hfi_histogram_add(&client->info.request_time, duration);
    if (served)
        hfi_lane_note_request(batch->lane, duration);
}

void hfi_batch_abandon(struct hfi_batch *batch)
{
    prepare_steps(batch, hfi_now());
}

/* Makes sense of a resent release that found nothing. */
static void explain_absence(struct hfi_step *step, hfi_time now)
{
    const struct hfi_own_claim *claim = claim_of(step);
    /* The claim cannot have expired yet, so it was the first request that removed it. */
    if (now < claim->lease.deadline) {
        step->status = HF_OK;
    } else if (claim->stored.delivery && claim->unlock && step->sent_before) {
        /* HF_LOST would promise that the outcome did not count. */
        hfi_set_error("the reply was lost, and the task's lease has run out since");
        hfi_step_end(step, hfi_client_finish(claim->client, HF_UNAVAILABLE));
    }
}

void hfi_batch_finish(struct hfi_batch *batch)
{
    hf_client *client = batch->lane->client;
    hfi_time now = hfi_now();
    hfi_timers_defer(client);
    for (size_t i = batch->resends; i < batch->count; i++) {
        struct hfi_step *step = &batch->steps[i];
        struct hfi_own_claim *claim = claim_of(step);
        claim->in_flight = false;
        if (step->kind == HFI_STEP_CLAIM) {
            hfi_acquire_replied(claim, step, batch->polls, now);
        } else {
            if (step->status == HF_LOST && step->resent)
                explain_absence(step, now);
            hfi_release_replied(claim, step, !batch->closing, now);
        }
        free(step->message);
        hfi_claim_unref(claim);
    }
    batch->count = batch->resends;
    hfi_timers_fire(client, now);
}

void hfi_send_alone(struct hfi_lane *lane, struct hfi_own_claim *claim, struct hfi_call call)
{
    struct hfi_step step;
    struct hfi_batch batch = {lane, .count = 1, .claims = &claim, .steps = &step, .call = call};
    lane->callers++;
    do {
        hfi_batch_send(&batch);
        hfi_batch_finish(&batch);
    } while (batch.count > 0);
    lane->callers--;
}
