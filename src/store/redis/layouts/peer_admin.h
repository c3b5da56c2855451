/* Seeing and breaking locks in a peer's layout. */
#ifndef HOLDFAST_REDIS_PEER_ADMIN_H
#define HOLDFAST_REDIS_PEER_ADMIN_H

#include "store/store.h"

hf_status hfi_redis_peer_inspect(struct hfi_store *store, const char *name,
                                 struct hfi_visitor *visitor, const struct hfi_call *call);
hf_status hfi_redis_peer_list(struct hfi_store *store, const char *prefix,
                              struct hfi_visitor *visitor);
hf_status hfi_redis_peer_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                                const struct hfi_call *call);

#endif
