/* For a listing that one bad name must not fail. */
#ifndef HOLDFAST_STORE_UNREADABLE_H
#define HOLDFAST_STORE_UNREADABLE_H

#include "store/store.h"

/* Whether a read may have failed because of what is under its one name: a newer format, somebody
 * else's data, or rights that are set by name. */
static inline bool hfi_is_unreadable(hf_status status)
{
    return status == HF_UNSUPPORTED || status == HF_INVALID || status == HF_DENIED;
}

/* Counts a name that a listing passes over, and logs the thread's message as the reason. */
static inline void hfi_pass_over(struct hfi_store *store, const char *name, int64_t *unreadable)
{
    hfi_log(store, HF_LOG_WARNING, "cannot read '%s': %s", name, hf_last_error());
    ++*unreadable;
}

#endif
