/* Sending claims, polls and releases to the store, and handing out the replies. Each function needs
 * the client's mutex. A batch is sent and finished in turn, until it has no step left:
 *
 *     do { hfi_batch_send(batch); hfi_batch_finish(batch); } while (batch->count > 0);
 *
 * A step that fails gets one more attempt, and the others do not wait for that. */
#ifndef HOLDFAST_BATCH_H
#define HOLDFAST_BATCH_H

#include "lock/lane.h"

struct hfi_batch {
    struct hfi_lane *lane;
    bool polls; /* otherwise each claim is released if it is RELEASING, and else sent */
    size_t count;
    struct hfi_own_claim **claims;
    struct hfi_step *steps; /* room for as many */
    struct hfi_call call;
    /* If positive, a first attempt that has taken this long gives way to a second. */
    int64_t patience_ms;
    bool closing; /* a release that fails is not to be retried later */

    bool begun;
    bool served;    /* some step has ended in anything but HF_UNAVAILABLE */
    size_t resends; /* this many steps, at the front, are to be sent again */
};

/* Makes one attempt, unlocking the mutex meanwhile. */
void hfi_batch_send(struct hfi_batch *batch);

/* Instead of sending the batch, fails each step with HF_UNAVAILABLE. */
void hfi_batch_abandon(struct hfi_batch *batch);

/* Hands out the replies that are final, and leaves the other steps in the batch. */
void hfi_batch_finish(struct hfi_batch *batch);

/* Sends one claim or release on its caller's thread, and hands out the reply. */
void hfi_send_alone(struct hfi_lane *lane, struct hfi_own_claim *claim, struct hfi_call call);

#endif
