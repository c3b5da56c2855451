/* Watching a lock for hf_watch(): its node's coming and going, and its list of claims. page.c adds
 * the watches on the holders' data as it reads them. */
#ifndef HOLDFAST_ZK_WATCH_H
#define HOLDFAST_ZK_WATCH_H

#include "store/store.h"

hf_status hfi_zk_watch(struct hfi_store *store, const char *name, int64_t *poll_ms,
                       const struct hfi_call *call);
void hfi_zk_unwatch(struct hfi_store *store, const char *name);

#endif
