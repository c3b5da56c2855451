/* Changing collections. Each change is one call of a routine. */
#ifndef HOLDFAST_SQL_COLLECTIONS_WRITE_H
#define HOLDFAST_SQL_COLLECTIONS_WRITE_H

#include "store/sql/collections/schema.h"

/* The store's run(), for the actions that are no reads. */
hf_status hfi_sql_change_collection(struct hfi_sql *sql, const struct hfi_collection_request *asked,
                                    struct hfi_collection_result *result,
                                    const struct hfi_call *call);

#endif
