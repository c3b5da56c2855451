/* What a hold on a task has that a lock's has not. These need the client's mutex.
 *
 * What its release will do to the task changes twice. At first it puts the task back, as if it had
 * never been taken. Once the program has the task it abandons it, as the worker's death would. And
 * the program may choose another outcome, but only while the hold is good. */
#ifndef HOLDFAST_DELIVERY_H
#define HOLDFAST_DELIVERY_H

#include "lock/registry.h"

/* How the program ends a delivery. */
struct hfi_ending {
    enum hfi_task_outcome outcome;
    const char *reason; /* any text, or NULL */
};

/* Gives the program its task. Call it once. */
hf_task *hfi_delivery_hand_over(struct hfi_hold *hold);

/* Refuses an ending for a lock's hold. `ending` is NULL for a plain unlock. */
hf_status hfi_delivery_check_ending(const struct hfi_hold *hold, const struct hfi_ending *ending);

void hfi_delivery_set_ending(struct hfi_delivery *delivery, const struct hfi_ending *ending);

#endif
