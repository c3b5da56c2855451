/* hf_lock(), for the calls that are built on it. */
#ifndef HOLDFAST_LOCK_H
#define HOLDFAST_LOCK_H

#include "lock/registry.h"

/* One call's options and times, which serve for each name that it takes. */
struct hfi_lock_call {
    hf_client *client;
    hf_lock_options options; /* with every default filled in */
    struct hfi_task_terms task;
    const char *claim_id; /* of a keyed claim, or a handle's; otherwise NULL */
    bool alone;           /* it takes no part in a cohort */
    bool detached;        /* its hold will be left on the store */
    hfi_time started;
    hfi_time deadline; /* equal to `started` for a try */

    /* Set by hfi_lock(). */
    bool waited;
    bool store_failing;
    hf_task *delivered;
};

/* Checks the arguments, fills in the defaults and starts the wait's clock. */
hf_status hfi_lock_call_init(struct hfi_lock_call *call, hf_client *client, int64_t wait_ms,
                             const hf_lock_options *options);

/* A waiter for the call, which has yet to get its result and be started. */
struct hfi_waiter hfi_lock_call_waiter(const struct hfi_lock_call *call);

/* Takes a name that has been checked. Call without the mutex. */
hf_status hfi_lock(struct hfi_lock_call *call, const char *name, hf_hold *hold);

#endif
