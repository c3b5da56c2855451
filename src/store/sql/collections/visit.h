/* Visiting a collection, a page at a time. */
#ifndef HOLDFAST_SQL_COLLECTIONS_VISIT_H
#define HOLDFAST_SQL_COLLECTIONS_VISIT_H

#include "store/collection.h"

hf_status hfi_sql_visit_collection(struct hfi_store *store,
                                   const struct hfi_collection_visit *visit);

#endif
