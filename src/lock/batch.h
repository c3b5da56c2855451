/* Sending claims, polls and releases to the store, and handing out the replies. Each function needs
 * the client's mutex, and unlocks it while the store is called. */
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
};

/* Sends the batch, and leaves the replies in its steps. */
void hfi_batch_send(struct hfi_batch *batch);

/* Instead of sending the batch, fails each step with HF_UNAVAILABLE. */
void hfi_batch_abandon(struct hfi_batch *batch);

/* Whether the store served none of a batch that was sent. */
bool hfi_batch_failed(const struct hfi_batch *batch);

/* Hands out the replies. It does not unlock the mutex. */
void hfi_batch_finish(struct hfi_batch *batch);

/* Sends one claim or release on its caller's thread, and hands out the reply. */
void hfi_send_alone(struct hfi_lane *lane, struct hfi_own_claim *claim, struct hfi_call call);

#endif
