/* at_least=, which is ShedLock's lockAtLeastFor: nobody is granted a lock until this long after its
 * previous grant, however soon that hold was released or its lease ran out.
 *
 * A layout that honours it reserves one token for a claim, since a cohort would pass the lock on
 * without asking the store. */
#ifndef HOLDFAST_AT_LEAST_H
#define HOLDFAST_AT_LEAST_H

#include "store/store.h"

/* Sets store->at_least_ms from the URL. It needs store->compat, and fails for any other layout. */
hf_status hfi_take_at_least(struct hfi_store *store, struct hfi_url *url);

#endif
