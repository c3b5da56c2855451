#include "lock/inquiry.h"

#include <stdlib.h>
#include <string.h>

#include "lock/loss.h"
#include "lock/timers.h"

enum { LONGEST_PAUSE_MS = 100 };

static void answer_unlock(struct hfi_inquiry *inquiry)
{
    struct hfi_result *result = inquiry->unlock;
    inquiry->unlock = NULL;
    hfi_timer_stop(&inquiry->timer);
    if (result)
        hfi_result_deliver(inquiry->claim->client, result, hfi_say_lost(inquiry->claim, result));
}

static void on_timer(struct hfi_timer *timer, hfi_time now)
{
    (void)now;
    answer_unlock(HFI_CONTAINER(timer, struct hfi_inquiry, timer));
}

void hfi_deliver_loss(struct hfi_own_claim *claim, struct hfi_result *result)
{
    hf_client *client = claim->client;
    struct hfi_inquiry *inquiry = claim->inquiry;
    if (!inquiry || inquiry->unlock || result->store_failed || hfi_now() >= result->explain_by ||
        !hfi_schedule_try_start(&client->scheduler)) {
        hfi_result_deliver(client, result, hfi_say_lost(claim, result));
        return;
    }
    inquiry->unlock = result;
    inquiry->timer.fire = on_timer;
    hfi_timer_set(client, &inquiry->timer, result->explain_by);
}

static void end(struct hfi_inquiry **list, struct hfi_inquiry *inquiry)
{
    struct hfi_own_claim *claim = inquiry->claim;
    DL_DELETE(*list, inquiry);
    claim->inquiry = NULL;
    claim->broken_by = inquiry->broken_by;
    if (claim->broken_by)
        hfi_log(claim->client->store, HF_LOG_WARNING, "'%s' was broken by %s", claim->stored.name,
                claim->broken_by);
    answer_unlock(inquiry);
    hfi_claim_unref(claim);
    free(inquiry);
}

/* Needs no mutex: a lost claim's name and tokens are constant. */
static void consult_notes(hf_client *client, struct hfi_inquiry *list, const struct hfi_call *call)
{
    hf_record notes;
    hfi_notes_read(client, &notes, call); /* a failure leaves none */
    for (struct hfi_inquiry *inquiry = list; inquiry; inquiry = inquiry->next) {
        const struct hfi_own_claim *claim = inquiry->claim;
        char by[HFI_BROKEN_BY_SIZE];
        enum hfi_note_state state =
            hfi_notes_find(&notes, claim->stored.name, claim->stored.token, claim->token, by);
        inquiry->unconfirmed = state == HFI_NOTE_BEGUN;
        inquiry->broken_by = state == HFI_NOTE_DONE ? strdup(by) : NULL;
    }
    free(notes.value);
}

void hfi_inquiries_run(hf_client *client)
{
    struct hfi_call call = hfi_store_own_call(client->store, client->closing);
    struct hfi_call patience = hfi_call_slice(&call, HFI_INQUIRY_MS);
    struct hfi_inquiry *list = client->inquiries.waiting;
    client->inquiries.waiting = NULL;
    /* A holder can hear of a break before the breaker has confirmed its note. */
    for (unsigned attempt = 0; list; attempt++) {
        pthread_mutex_unlock(&client->mutex);
        bool last = attempt > 0 && hfi_back_off(attempt, LONGEST_PAUSE_MS, &patience) != HF_OK;
        consult_notes(client, list, &call);
        pthread_mutex_lock(&client->mutex);
        struct hfi_inquiry *inquiry;
        struct hfi_inquiry *next;
        DL_FOREACH_SAFE(list, inquiry, next)
        if (last || !inquiry->unconfirmed)
            end(&list, inquiry);
    }
}

void hfi_inquiries_cancel(hf_client *client)
{
    while (client->inquiries.waiting)
        end(&client->inquiries.waiting, client->inquiries.waiting);
}
