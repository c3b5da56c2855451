/* Listing the keys of records. This is an operation of store.h. */
#ifndef HOLDFAST_ZK_RECORD_KEYS_H
#define HOLDFAST_ZK_RECORD_KEYS_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_record_keys(struct hfi_store *store, const char *prefix,
                             struct hfi_name_visitor *visitor);

#endif
