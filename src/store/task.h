/* What a store with task queues gives the core. The rules of store.h apply.
 *
 * To the core a delivery is a claim like any other, whose name is the queue's and whose `delivery`
 * is set. So it is waited for, resent, renewed, lost and released as a lock is.
 *
 * A task has a number, which rises in the order of adding and which a queue never gives twice. It
 * keeps that through all its attempts, and the ready task with the lowest number is taken first.
 *
 * A delivery whose lease has run out on the store's clock is over, whether or not any request has
 * noticed yet. Its task is then as HFI_TASK_ABANDONED would have left it. */
#ifndef HOLDFAST_STORE_TASK_H
#define HOLDFAST_STORE_TASK_H

#include <holdfast/task.h>

#include "store/store.h"

/* Each of the last two leaves the task dead instead if this was its last attempt. */
enum hfi_task_outcome {
    HFI_TASK_PUT_BACK, /* ready, with the attempt given back and the reason unchanged */
    HFI_TASK_FINISHED, /* gone */
    HFI_TASK_FAILED,   /* delayed by delay_ms, with the reason */
    HFI_TASK_ABANDONED /* ready, with an empty reason */
};

struct hfi_delivery {
    /* For take(). An attempt is the last if its number is `attempts` or more; the store keeps that
     * fact with the delivery. A task that is ready is delivered however many it has had. */
    int64_t attempts;
    bool drain;

    /* From hfi_task_deliver(). */
    int64_t number; /* 0 until a grant has been heard */
    hf_task *task;  /* the core's; a store does not read it */

    /* For release(). */
    enum hfi_task_outcome outcome;
    int64_t delay_ms;
    char reason[HF_NAME_MAX + 1]; /* empty, or as a name */

    int64_t retry_delay_ms; /* the core's */
    int64_t attempt;        /* likewise */
};

/* For take(): copies a task that the store has granted to the claim. It may be HF_NO_MEMORY, or
 * HF_INVALID for what no holdfast would have stored. `id` needs no NUL. */
HFI_API hf_status hfi_task_deliver(struct hfi_claim *claim, int64_t number, int64_t attempt,
                                   const char *id, size_t id_size, const void *data, size_t size);

/* An add is made safe to repeat by its sender and sequence number. A sender is 1 to 32 hex digits,
 * and has one add under way at a time, each with a higher number than the last. For each queue and
 * sender, a store remembers the highest number that it has seen and that add's status, for at least
 * remember_ms. It answers the same number with the same status and a lower one with HF_CONFLICT,
 * and changes nothing. It clears away what it need no longer remember. */
struct hfi_task_add {
    const char *queue;
    const char *id;
    const void *data; /* never NULL */
    size_t size;
    int64_t delay_ms;

    const char *sender;
    int64_t sequence;
    int64_t remember_ms;
};

enum hfi_dead_action { HFI_DEAD_RETRY, HFI_DEAD_DISCARD };

struct hfi_task_ops {
    /* HF_OK once the task is as durable as the store can make it, even for a repeated request.
     * HF_CONFLICT, which the core words, if the id is ready, delayed or running. A failure is
     * HF_UNAVAILABLE only if this request certainly did not apply, and otherwise HF_IN_DOUBT. The
     * core resends both.
     *
     * A task that becomes ready, here or in any other operation, wakes one idle claim. So does one
     * that is delayed for less than a second, for that claim to learn when it is due. */
    hf_status (*add)(struct hfi_store *store, const struct hfi_task_add *add,
                     const struct hfi_call *call);
    /* The same in the caller's transaction, with no sender. NULL if the store is not SQL. */
    hf_status (*add_in)(struct hfi_store *store, hf_connection connection,
                        const struct hfi_task_add *add, const struct hfi_call *call);

    /* As claim() in store.h. If the claim's id already has a live delivery, this finds it and
     * restarts its lease; otherwise it takes the oldest ready task and counts an attempt. On HF_OK
     * it has called hfi_task_deliver() and set the answer's token and lease_ms, and the grant is as
     * safe against a crash or failover as a lock's. Tokens are positive, are never below the
     * store's clock in microseconds, and rise from each delivery of an id to the next.
     *
     * HF_BUSY, with token 0: none is ready. With ask->queue the claim is then idle for
     * wait_lease_ms, and the core resends it each second, or at retry_ms: when the next delay or
     * lease runs out, or to poll. To wake it, call hfi_wake() with token 0; it is then no longer
     * idle. HF_NOT_FOUND, which the core words: `drain`, and none is ready, delayed or running. */
    hf_status (*take)(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                      struct hfi_answer *answer, const struct hfi_call *call);
    /* Applies the outcome to the live delivery with this claim's id. HF_LOST, and no change to any
     * task, if there is none.
     *
     * If `number` is 0, the claim is withdrawn with HFI_TASK_PUT_BACK: it may be idle, or have been
     * woken, or have a delivery whose grant was not heard. It stops being idle, and if a task is
     * ready another claim is woken in its place. */
    hf_status (*release)(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_call *call);
    /* As in store.h, for live deliveries of any queues. A lease_ms of 0 only checks. */
    hf_status (*renew)(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call);
    /* As in store.h, for take() and release(). May be NULL. */
    hf_status (*batch)(struct hfi_store *store, struct hfi_step *steps, size_t count,
                       const struct hfi_call *call);

    /* As record_keys() in store.h, for queues. Its cost does not grow with their tasks. A queue
     * that has none may be among them. */
    hf_status (*queues)(struct hfi_store *store, const char *prefix,
                        struct hfi_name_visitor *visitor);
    hf_status (*count)(struct hfi_store *store, const char *queue, int64_t counts[HF_TASK_STATES],
                       const struct hfi_call *call);
    /* Gives every page its own hfi_store_call(), and holds no connection during a visit. */
    hf_status (*list)(struct hfi_store *store, const char *queue, hf_task_state state,
                      hf_task_fn visit, void *arg);
    /* Acts on the dead task with this id, or if that is NULL on all dead ones, a page at a time as
     * list() does and each at most once. It adds to *count as it goes, and finding none is HF_OK.
     * A lost reply is HF_IN_DOUBT. */
    hf_status (*mend)(struct hfi_store *store, const char *queue, const char *id,
                      enum hfi_dead_action action, int64_t *count);
};

#endif
