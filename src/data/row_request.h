/* From the caller's arguments to an update of rows. */
#ifndef HOLDFAST_DATA_ROW_REQUEST_H
#define HOLDFAST_DATA_ROW_REQUEST_H

#include "store/row.h"

/* Checks the arguments, and completes an update that has its callback and its terms' connection. */
hf_status hfi_row_update_init(struct hfi_row_update *update, const hf_row_ref *refs, size_t count,
                              int64_t wait_ms, const hf_row_options *options);

/* Needed even after a failure. */
void hfi_row_update_free(struct hfi_row_update *update);

/* Fails with a message that names the table and the key, and then says `what`. */
hf_status hfi_row_fail(hf_status status, const hf_row_ref *ref, const char *what);

#endif
