/* One look at the store, for some of the names that a client watches. */
#ifndef HOLDFAST_LOOK_H
#define HOLDFAST_LOOK_H

#include "lock/client.h"
#include "lock/snapshot.h"

struct hfi_look {
    size_t count;                     /* one, unless the store has inspect_many() */
    const char *names[HFI_BATCH_MAX]; /* in the order of strcmp() */
    bool with_waiters;                /* without this, the store may leave them out */
    int64_t poll_ms;                  /* as in the store's watch() */
    struct hfi_snapshot *snapshots[HFI_BATCH_MAX];
};

/* On HF_OK each name has a snapshot. Call without the client's mutex. */
hf_status hfi_look(hf_client *client, struct hfi_look *look);

/* Drops the snapshots, even after a failure. Needs the client's mutex. */
void hfi_look_clear(struct hfi_look *look);

#endif
