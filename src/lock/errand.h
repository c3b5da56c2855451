/* Errands: writes that workers make for an event loop. A lane runs its own one at a time, in order.
 * All of these need the client's mutex. */
#ifndef HOLDFAST_ERRAND_H
#define HOLDFAST_ERRAND_H

#include "lock/lane.h"
#include "lock/result.h"

/* The start of a block from malloc(), which is freed once the errand is over. */
struct hfi_errand {
    /* Blocks, without the mutex. Its status and message become the event's. */
    hf_status (*run)(hf_client *client, struct hfi_errand *errand);
    struct hfi_notice *notice;

    struct hfi_entry *entry;
    struct hfi_lane *lane;
    hfi_time started;
    struct hfi_errand *prev, *next;
};

/* Puts it behind the queue's other errands. False if memory ran out. */
bool hfi_errand_start(hf_client *client, const char *queue, struct hfi_errand *errand);

/* For a worker that has set lane->on_errand: runs the oldest, unlocking the mutex meanwhile. */
void hfi_errand_run(struct hfi_lane *lane);

/* Ends those that have not begun, once the workers have stopped. */
void hfi_errands_cancel(struct hfi_lane *lane);

#endif
