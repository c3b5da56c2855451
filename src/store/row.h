/* Work on the user's own tables, as it passes between <holdfast/row.h> and a store. */
#ifndef HOLDFAST_STORE_ROW_H
#define HOLDFAST_STORE_ROW_H

#include <holdfast/row.h>
#include <stdlib.h>

#include "store/store.h"

/* Where the work is done, and how long it may wait for locks. */
struct hfi_row_terms {
    const hf_connection *theirs; /* NULL for a connection of the store's own */
    hfi_time deadline;
    hf_cancel *cancel;
};

/* A row to update. Its ref is complete: the options are filled in, and NULL means none. */
struct hfi_row_target {
    hf_row_ref ref;
    size_t index; /* among the caller's refs */
};

/* The store fills in the ref and the columns, and the rest starts zeroed. */
struct hf_row {
    hf_rows *rows;
    const hf_row_ref *ref;
    hf_column *columns; /* bytes followed by a NUL, or no data for a NULL */
    size_t count;

    hf_column *changes; /* their data is the row's own */
    size_t change_count;
    int64_t version; /* as read */
};

/* It is one allocation, with its names and data. */
struct hfi_row_insert {
    struct hfi_row_insert *next;
    const char *table;
    size_t count;
    hf_column columns[];
};

/* One attempt. */
struct hf_rows {
    const struct hfi_row_update *update;
    hf_row *list; /* as the update's targets */
    struct hfi_row_insert *inserts;
    size_t insert_count;
    hf_status failure;
    char message[HFI_MESSAGE_SIZE];
};

struct hfi_row_update {
    struct hfi_row_terms terms;
    struct hfi_row_target *targets; /* in the order in which to lock them */
    size_t count;
    const char *schema; /* of the inserts */
    bool optimistic;
    hf_rows_fn callback;
    void *arg;
    /* Checks the fences, runs the callback, and adds the new versions and fences to the changes. */
    hf_status (*decide)(struct hfi_row_update *update, hf_rows *rows);
    bool refused;              /* by decide(), so the status is final and already worded */
    const hf_row_ref *culprit; /* the row at which an attempt failed; NULL for an insert */
};

/* Each makes one attempt, which may be HF_BUSY or HF_CONFLICT before the deadline. The core words
 * those two, HF_NOT_FOUND and HF_FENCED. */
struct hfi_row_ops {
    /* Reads the rows, calls update->decide() and writes the changes, if any. */
    hf_status (*attempt)(struct hfi_store *store, struct hfi_row_update *update);
    hf_status (*check_fence)(struct hfi_store *store, const struct hfi_row_terms *terms,
                             const char *name, int64_t token);
};

static inline void hfi_rows_free(hf_rows *rows)
{
    for (size_t i = 0; rows->list && i < rows->update->count; i++) {
        hf_row *row = &rows->list[i];
        for (size_t j = 0; j < row->change_count; j++)
            free((void *)row->changes[j].data);
        free(row->changes);
        free(row->columns);
    }
    free(rows->list);
    for (struct hfi_row_insert *next; rows->inserts; rows->inserts = next) {
        next = rows->inserts->next;
        free(rows->inserts);
    }
}

#endif
