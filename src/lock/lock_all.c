/* Several names at once. Every caller takes them in byte order, so no two can wait for each other.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lock/hold.h"
#include "lock/lock.h"
#include "lock/unlock.h"

struct slot {
    const char *name;
    hf_hold *hold;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct slot *)a)->name, ((const struct slot *)b)->name);
}

/* Not through hfi_lock(), where HF_OWNER_UNIQUE would wait for itself. */
static hf_status enter_again(hf_hold hold, hf_hold *again)
{
    struct hfi_hold *found;
    if (hfi_hold_find(hold, &found) != HF_OK)
        return hfi_fail(HF_LOST, "a lock was lost while taking the others");
    found->depth++;
    pthread_mutex_unlock(&hold.private_client->mutex);
    *again = hold;
    return HF_OK;
}

static hf_status take_in_order(struct hfi_lock_call *call, const struct slot *slots, size_t count)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < count && status == HF_OK; i++) {
        /* Each name of a try has its own timeout. Past a wait's deadline, it has HFI_GRACE_MS. */
        if (i > 0 && call->deadline == call->started)
            call->started = call->deadline = hfi_now();
        if (i > 0 && strcmp(slots[i].name, slots[i - 1].name) == 0)
            status = enter_again(*slots[i - 1].hold, slots[i].hold);
        else
            status = hfi_lock(call, slots[i].name, slots[i].hold);
    }
    for (size_t i = 0; i < count && status == HF_OK; i++)
        if (hf_check(*slots[i].hold) != HF_OK)
            status = hfi_fail(HF_LOST, "lost the lock '%s' while taking the others", slots[i].name);
    return status;
}

hf_status hf_lock_all(hf_client *client, const char *const *names, size_t count, int64_t wait_ms,
                      const hf_lock_options *options, hf_hold *holds)
{
    if (!names || !holds || count == 0)
        return hfi_fail(HF_INVALID, "hf_lock_all needs at least one name, and a hold for each");
    memset(holds, 0, count * sizeof *holds);
    struct hfi_lock_call call;
    hf_status status = hfi_lock_call_init(&call, client, wait_ms, options);
    for (size_t i = 0; i < count && status == HF_OK; i++)
        status = hfi_check_name("name", names[i]);
    if (status != HF_OK)
        return status;

    struct slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return hfi_no_memory();
    for (size_t i = 0; i < count; i++)
        slots[i] = (struct slot){names[i], &holds[i]};
    qsort(slots, count, sizeof *slots, by_name);
    status = take_in_order(&call, slots, count);
    free(slots);
    if (status == HF_OK)
        return HF_OK;

    hfi_give_back(holds, count, call.store_failing ? client : NULL);
    memset(holds, 0, count * sizeof *holds);
    return status;
}
