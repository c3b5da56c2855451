/* The checks and messages that all collections share. */
#ifndef HOLDFAST_DATA_COLLECTION_H
#define HOLDFAST_DATA_COLLECTION_H

#include "store/collection.h"

/* Refuses a bad client or name, and a store without collections. */
hf_status hfi_collection_check(const hf_client *client, const char *name);

/* Checks and runs a request. `number` gets the result's on HF_OK or HF_CONFLICT, and may be NULL.
 */
hf_status hfi_collection_run(hf_client *client, struct hfi_collection_request request,
                             int64_t *number);

/* The same for a request whose point is its result, so that the place for it cannot be NULL. */
hf_status hfi_collection_count(hf_client *client, struct hfi_collection_request request,
                               int64_t *number);
hf_status hfi_collection_fetch(hf_client *client, struct hfi_collection_request request,
                               hf_element *element);
/* `call` replaces the usual timeout=, unless it is NULL. */
hf_status hfi_collection_fetch_within(hf_client *client, struct hfi_collection_request request,
                                      hf_element *element, const struct hfi_call *call);

hf_status hfi_collection_visit(hf_client *client, const struct hfi_collection_visit *visit);

#define HFI_REQUEST(...) ((struct hfi_collection_request){__VA_ARGS__})

#endif
