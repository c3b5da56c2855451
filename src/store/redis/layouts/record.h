/* Versioned records. lua/record.lua describes what is stored. */
#ifndef HOLDFAST_REDIS_RECORD_H
#define HOLDFAST_REDIS_RECORD_H

#include "store/store.h"

hf_status hfi_redis_record_get(struct hfi_store *store, const char *key, int64_t fence,
                               hf_record *record, const struct hfi_call *call);
hf_status hfi_redis_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                                 int64_t *version, const struct hfi_call *call);

#endif
