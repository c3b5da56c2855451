/* Finding out who broke a hold. The loss is reported first, and a worker then reads the notes, so a
 * slow store delays nothing but the explanation. All of these need the client's mutex. */
#ifndef HOLDFAST_INQUIRY_H
#define HOLDFAST_INQUIRY_H

#include "lock/break_note.h"
#include "lock/result.h"

static inline bool hfi_should_inquire(const hf_client *client)
{
    return client->inquiries.waiting && !client->inquiries.running;
}

/* For a worker that has set inquiries.running: answers all that are waiting, with one read,
 * unlocking the mutex meanwhile. */
void hfi_inquiries_run(hf_client *client);

/* Ends those that have not begun, once the workers have stopped. */
void hfi_inquiries_cancel(hf_client *client);

/* Delivers HF_LOST to the last unlock of a lost claim, once its inquiry has ended or at
 * result->explain_by. */
void hfi_deliver_loss(struct hfi_own_claim *claim, struct hfi_result *result);

#endif
