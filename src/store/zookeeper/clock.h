/* Reading the server's clock, which the leader tells only by stamping each write with it. */
#ifndef HOLDFAST_ZK_CLOCK_H
#define HOLDFAST_ZK_CLOCK_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);

/* Writes under the lock's node if it may, and otherwise as near the records as it may. It leaves no
 * node, and changes the data of none. */
hf_status hfi_zk_time_at_lock(struct zk_store *zk, const char *lock, int64_t *unix_ms,
                              const struct hfi_call *call);

#endif
