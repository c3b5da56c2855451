/* Listing the records and task queues that exist, by their keys alone. */
#ifndef HOLDFAST_REDIS_NAMES_H
#define HOLDFAST_REDIS_NAMES_H

#include "store/store.h"

/* As in struct hfi_store_ops and struct hfi_task_ops. */
hf_status hfi_redis_record_keys(struct hfi_store *store, const char *prefix,
                                struct hfi_name_visitor *visitor);
hf_status hfi_redis_task_queues(struct hfi_store *store, const char *prefix,
                                struct hfi_name_visitor *visitor);

#endif
