/* The SQL layer's entries in the store's table, as store.h describes them. */
#ifndef HOLDFAST_SQL_OPERATIONS_H
#define HOLDFAST_SQL_OPERATIONS_H

#include "base/text.h"
#include "store/row.h"
#include "store/sql/request.h"

/* The values with which a routine about one name starts: :space, :name and :bucket. */
#define HFI_SQL_NAME(store, name)                                                                  \
    hfi_sql_string(HFI_SQL_BYTES, (store)->space), hfi_sql_string(HFI_SQL_BYTES, (name)),          \
        hfi_sql_number(hfi_bucket(name))

hf_status hfi_sql_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                        struct hfi_answer *answer, const struct hfi_call *call);
hf_status hfi_sql_release(struct hfi_store *store, const struct hfi_claim *claim,
                          const struct hfi_call *call);
hf_status hfi_sql_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                        const struct hfi_call *call);
hf_status hfi_sql_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                         const struct hfi_call *call);

hf_status hfi_sql_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                          const struct hfi_call *call);
hf_status hfi_sql_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);

hf_status hfi_sql_record_get(struct hfi_store *store, const char *key, int64_t fence,
                             hf_record *record, const struct hfi_call *call);
hf_status hfi_sql_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                               int64_t *version, const struct hfi_call *call);

extern const struct hfi_row_ops hfi_sql_rows;

#endif
