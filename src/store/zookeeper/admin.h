/* Seeing and breaking locks. These are operations of store.h. */
#ifndef HOLDFAST_ZK_ADMIN_H
#define HOLDFAST_ZK_ADMIN_H

#include "store/zookeeper/zk.h"

hf_status hfi_zk_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                         const struct hfi_call *call);
hf_status hfi_zk_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);
hf_status hfi_zk_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                        const struct hfi_call *call);

#endif
