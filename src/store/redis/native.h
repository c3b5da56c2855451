/* holdfast's own layout, which keeps every promise. lua/format.lua describes what it stores. */
#ifndef HOLDFAST_REDIS_NATIVE_H
#define HOLDFAST_REDIS_NATIVE_H

#include "store/redis/redis.h"

extern const struct hfi_store_ops hfi_redis_native_ops;

hf_status hfi_redis_native_inspect(struct hfi_store *store, const char *name,
                                   struct hfi_visitor *visitor, const struct hfi_call *call);
hf_status hfi_redis_native_list(struct hfi_store *store, const char *prefix,
                                struct hfi_visitor *visitor);
hf_status hfi_redis_native_revoke(struct hfi_store *store, const char *name, int64_t token,
                                  bool now, const struct hfi_call *call);

#endif
