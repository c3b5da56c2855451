/* A mutex for slow work, such as connecting. Waiting for it keeps the call's deadline. */
#ifndef HOLDFAST_ETCD_TURN_H
#define HOLDFAST_ETCD_TURN_H

#include "base/call.h"

struct hfi_etcd_turn {
    pthread_mutex_t mutex; /* the owner may guard its own fields with this too */
    bool taken;
    struct hfi_etcd_turn_waiter *waiters;
};

/* Call both with the mutex held. The first may unlock it for a time. */
hf_status hfi_etcd_turn_take(struct hfi_etcd_turn *turn, const struct hfi_call *call);
void hfi_etcd_turn_give(struct hfi_etcd_turn *turn);

#endif
