/* Records. A record's version is the revision that last wrote its key. Its fence is a key apart, so
 * that it outlasts a delete and a fenced read changes no version. */
#ifndef HOLDFAST_ETCD_RECORD_H
#define HOLDFAST_ETCD_RECORD_H

#include "store/etcd/etcd.h"

hf_status hfi_etcd_record_get(struct hfi_store *store, const char *key, int64_t fence,
                              hf_record *record, const struct hfi_call *call);
hf_status hfi_etcd_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                                int64_t *version, const struct hfi_call *call);
hf_status hfi_etcd_record_keys(struct hfi_store *store, const char *prefix,
                               struct hfi_name_visitor *visitor);

#endif
