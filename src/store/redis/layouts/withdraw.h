/* The native layout's withdraw(). The layouts of peers have no queue. */
#ifndef HOLDFAST_REDIS_WITHDRAW_H
#define HOLDFAST_REDIS_WITHDRAW_H

#include "store/store.h"

hf_status hfi_redis_native_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                                    const struct hfi_call *call);
hf_status hfi_redis_peer_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                                  const struct hfi_call *call);

#endif
