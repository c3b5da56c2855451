#include "store/etcd/wire/turn.h"

#include <utlist.h>

struct hfi_etcd_turn_waiter {
    struct hfi_parker parker;
    struct hfi_etcd_turn_waiter *prev, *next;
};

hf_status hfi_etcd_turn_take(struct hfi_etcd_turn *turn, const struct hfi_call *call)
{
    struct hfi_etcd_turn_waiter waiter = {.parker = hfi_parker_for(call)};
    if (call->urgent)
        DL_PREPEND(turn->waiters, &waiter);
    else
        DL_APPEND(turn->waiters, &waiter);
    hf_status status = HF_OK;
    while (turn->taken && (status = hfi_call_check(call)) == HF_OK)
        hfi_park(&waiter.parker, &turn->mutex, call->deadline);
    DL_DELETE(turn->waiters, &waiter);
    turn->taken = true;
    return status;
}

void hfi_etcd_turn_give(struct hfi_etcd_turn *turn)
{
    turn->taken = false;
    if (turn->waiters)
        hfi_unpark(&turn->waiters->parker);
}
