/* Losing a granted claim. All of these need the client's mutex. */
#ifndef HOLDFAST_LOSS_H
#define HOLDFAST_LOSS_H

#include "lock/result.h"

/* The question of who broke a claim, which inquiry.h answers. */
struct hfi_inquiry {
    struct hfi_own_claim *claim; /* with a reference */
    struct hfi_result *unlock;   /* that waits for the answer, or NULL */
    struct hfi_timer timer;      /* ends that wait */
    struct hfi_inquiry *prev, *next;

    /* For the worker that has taken it. */
    bool unconfirmed;
    char *broken_by;
};

/* Marks a claim lost, for good, and tells all who listen. */
void hfi_lose(struct hfi_own_claim *claim, hf_loss_cause cause);

/* Whether a granted claim is still good. Passing the deadline loses it. */
bool hfi_still_held(struct hfi_own_claim *claim, hfi_time now);

/* HF_OK, or HF_LOST with the reason in the thread's message. */
hf_status hfi_claim_status(struct hfi_own_claim *claim);

/* Puts the reason for a claim's loss in the result's message, and returns HF_LOST. */
hf_status hfi_say_lost(const struct hfi_own_claim *claim, struct hfi_result *result);

#endif
