/* Showing claims. */
#ifndef HOLDFAST_ETCD_LISTING_H
#define HOLDFAST_ETCD_LISTING_H

#include "store/etcd/etcd.h"

hf_status hfi_etcd_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                           const struct hfi_call *call);
hf_status hfi_etcd_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);

#endif
