/* Taking claims off the store. etcd's watches tell those that this lets in. */
#ifndef HOLDFAST_ETCD_RELEASE_H
#define HOLDFAST_ETCD_RELEASE_H

#include "store/etcd/entry.h"

/* Removes the entry, unless its key has been created anew since it was read. */
hf_status hfi_etcd_remove(struct etcd_op *op, const struct etcd_entry *entry, bool *removed);
/* The same, unless its key has changed at all. */
hf_status hfi_etcd_remove_unchanged(struct etcd_op *op, const struct etcd_entry *entry,
                                    bool *removed);

hf_status hfi_etcd_release(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call);
hf_status hfi_etcd_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call);

#endif
