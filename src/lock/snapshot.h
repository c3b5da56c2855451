/* What one look at a lock found. It never changes, so the watches of that name share it. */
#ifndef HOLDFAST_SNAPSHOT_H
#define HOLDFAST_SNAPSHOT_H

#include <holdfast/admin.h>

struct hfi_snapshot {
    size_t refs;         /* under the client's mutex, once it is shared */
    hf_status status;    /* if not HF_OK, the store could not be read ... */
    const char *message; /* ... and this says why */
    /* Equal for two snapshots that a watch need not tell apart, and never 0. */
    uint64_t digest;
    hf_lock_info lock;
};

/* Both return a copy with one reference, or NULL if memory ran out. */
struct hfi_snapshot *hfi_snapshot_of_lock(const hf_lock_info *lock);
struct hfi_snapshot *hfi_snapshot_of_failure(hf_status status, const char *message);

/* Points *place at `snapshot`, and counts the references. Either may be NULL. */
void hfi_snapshot_assign(struct hfi_snapshot **place, struct hfi_snapshot *snapshot);

#endif
