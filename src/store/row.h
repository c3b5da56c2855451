/* An update of a user's row, as it passes between hf_row_update() and a store. */
#ifndef HOLDFAST_STORE_ROW_H
#define HOLDFAST_STORE_ROW_H

#include <holdfast/row.h>
#include <stdlib.h>

#include "store/store.h"

/* One attempt. The store fills in the columns, and the rest starts zeroed. */
struct hf_row {
    const struct hfi_row_update *update;
    const hf_column *columns; /* bytes followed by a NUL, or no data for a NULL */
    size_t count;

    hf_column *changes; /* their data is the row's own */
    size_t change_count;
    int64_t version; /* as read */
    hf_status failure;
    char message[HFI_MESSAGE_SIZE];
};

struct hfi_row_update {
    const char *table;
    const hf_column *key;
    size_t key_count;
    hf_row_options options;
    hf_row_fn callback;
    void *arg;
    hfi_time deadline; /* for waiting on a locked row */
    /* Checks the fence, runs the callback, and adds the new version and fence to the changes. */
    hf_status (*decide)(struct hfi_row_update *update, hf_row *row);
    bool refused; /* by decide(), so the status is final and already worded */
};

struct hfi_row_ops {
    /* Reads the row, calls update->decide() and writes the changes, if any. It may be HF_BUSY or
     * HF_CONFLICT before the deadline. The core words those two and HF_NOT_FOUND. */
    hf_status (*attempt)(struct hfi_store *store, struct hfi_row_update *update);
};

static inline void hfi_row_free_changes(hf_row *row)
{
    for (size_t i = 0; i < row->change_count; i++)
        free((void *)row->changes[i].data);
    free(row->changes);
}

#endif
