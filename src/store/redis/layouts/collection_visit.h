/* Paging through a collection. */
#ifndef HOLDFAST_REDIS_COLLECTION_VISIT_H
#define HOLDFAST_REDIS_COLLECTION_VISIT_H

#include "store/collection.h"

hf_status hfi_redis_collection_visit(struct hfi_store *store,
                                     const struct hfi_collection_visit *visit);

#endif
