/* The SQL layer's entries in the store's table, as store/store.h describes them. The rest are in
 * locks.h, renewals.h and request.h. */
#ifndef HOLDFAST_SQL_OPERATIONS_H
#define HOLDFAST_SQL_OPERATIONS_H

#include "store/sql/request.h"

hf_status hfi_sql_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                        const struct hfi_call *call);
hf_status hfi_sql_keep_waiting(struct hfi_store *store, struct hfi_step *steps, size_t count,
                               const struct hfi_call *call);

hf_status hfi_sql_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                          const struct hfi_call *call);
hf_status hfi_sql_inspect_many(struct hfi_store *store, const char *const *names, size_t count,
                               bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
                               const struct hfi_call *call);
hf_status hfi_sql_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);

hf_status hfi_sql_record_get(struct hfi_store *store, const char *key, int64_t fence,
                             hf_record *record, const struct hfi_call *call);
hf_status hfi_sql_record_poll(struct hfi_store *store, const char *key, hf_record *record,
                              int64_t *rest_ms, const struct hfi_call *call);
hf_status hfi_sql_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                               int64_t *version, const struct hfi_call *call);
hf_status hfi_sql_record_keys(struct hfi_store *store, const char *prefix,
                              struct hfi_name_visitor *visitor);

#endif
