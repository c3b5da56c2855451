/* Versioned records. These are operations of store.h. */
#ifndef HOLDFAST_ZK_RECORD_H
#define HOLDFAST_ZK_RECORD_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_record_get(struct hfi_store *store, const char *key, int64_t fence,
                            hf_record *record, const struct hfi_call *call);
hf_status hfi_zk_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                              int64_t *version, const struct hfi_call *call);

#endif
