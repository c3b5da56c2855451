/* Collections are plain Redis lists, sets, hashes and strings. */
#ifndef HOLDFAST_REDIS_COLLECTION_H
#define HOLDFAST_REDIS_COLLECTION_H

#include "store/collection.h"
#include "store/redis/layouts/keys.h"
#include "store/redis/topology/request.h"

/* NAMESPACE:{BUCKET}:collection:NAME, or with compat= the key that the peer would use. */
void hfi_redis_collection_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                              const char *name);

/* Runs one command on a key that should have the Redis `type`, and says what it has instead. */
hf_status hfi_redis_run_typed(struct hfi_store *store, struct hfi_redis_request *request,
                              const char *type, unsigned flags, const struct hfi_call *call);

/* As in struct hfi_collection_ops. */
hf_status hfi_redis_collection_run(struct hfi_store *store,
                                   const struct hfi_collection_request *asked,
                                   struct hfi_collection_result *result,
                                   const struct hfi_call *call);

#endif
