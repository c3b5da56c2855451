#include "lock/delivery.h"

#include <stdio.h>

#include "base/utf8.h"

enum { LONGEST_RETRY_DELAY_MS = 3600000 };

hf_task *hfi_delivery_hand_over(struct hfi_hold *hold)
{
    struct hfi_delivery *delivery = hold->claim->stored.delivery;
    hf_task *task = delivery->task;
    delivery->task = NULL;
    delivery->outcome = HFI_TASK_ABANDONED;
    task->hold = hfi_hold_value(hold);
    return task;
}

hf_status hfi_delivery_check_ending(const struct hfi_hold *hold, const struct hfi_ending *ending)
{
    if (ending && !hold->claim->stored.delivery)
        return hfi_fail(HF_INVALID, "this hold is of the lock '%s', not of a task; unlock it",
                        hold->claim->stored.name);
    return HF_OK;
}

static int64_t retry_delay_ms(const struct hfi_delivery *delivery)
{
    int64_t ms = delivery->retry_delay_ms;
    for (int64_t attempt = 1; attempt < delivery->attempt && ms < LONGEST_RETRY_DELAY_MS; attempt++)
        ms = hfi_min(2 * ms, LONGEST_RETRY_DELAY_MS);
    return ms;
}

void hfi_delivery_set_ending(struct hfi_delivery *delivery, const struct hfi_ending *ending)
{
    delivery->outcome = ending->outcome;
    if (ending->outcome != HFI_TASK_FAILED)
        return;
    delivery->delay_ms = retry_delay_ms(delivery);
    snprintf(delivery->reason, sizeof delivery->reason, "%s", ending->reason ? ending->reason : "");
    hfi_make_printable(delivery->reason);
}
