/* Watchers: the threads that look at watched names, one for each shard. They take no part in locks,
 * and each has one request in flight at most, so watches delay no renewal and no release. */
#ifndef HOLDFAST_WATCHER_H
#define HOLDFAST_WATCHER_H

#include "lock/watches.h"

/* Starts a watch on a name that has been checked. Needs the client's mutex. */
hf_status hfi_watcher_add(hf_events *events, const char *name, void *tag, uint64_t *serial);

/* The store's `changed` hook. */
void hfi_watcher_changed(struct hfi_store *store, const char *name);

/* Stops the threads, once every watch has ended. Call without the mutex. */
void hfi_watchers_stop(hf_client *client);

#endif
