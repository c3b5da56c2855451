/* A client's watches, and the waiters that listen to them. It does no I/O but send on a stream that
 * is open, and listener.c holds the mutex for every call.
 *
 * etcd serves a watch that starts in the past only every 100 ms. So each starts at the present, and
 * lingers after its last use. It remembers its latest events, for a waiter that read the queue just
 * before them. */
#ifndef HOLDFAST_ETCD_WATCHES_H
#define HOLDFAST_ETCD_WATCHES_H

#include "store/etcd/blockers.h"

struct etcd_watches {
    struct etcd_store *etcd;
    struct hfi_etcd_stream *stream; /* NULL while there is none */
    struct etcd_watch *by_id;
    struct etcd_watch *by_range;
    struct etcd_waiter *waiters;
    int64_t last_id;
};

/* Wakes the claim once its blockers, as they were at `revision`, have gone. False if memory ran
 * out. */
bool hfi_etcd_watches_await(struct etcd_watches *watches, const struct hfi_claim *claim,
                            int64_t token, const struct etcd_blockers *blockers, int64_t revision);
void hfi_etcd_watches_forget(struct etcd_watches *watches, const char *claim_id);
/* The blockers of a claim that has a working watch and has not been woken, or NULL. */
const struct etcd_blockers *hfi_etcd_watches_blockers(struct etcd_watches *watches,
                                                      const char *claim_id);

/* Starts or stops calling hfi_changed() for a name. Returns whether the server is pushing changes.
 */
bool hfi_etcd_watches_follow(struct etcd_watches *watches, const char *name, bool follow);

/* Moves every watch to a new stream, or to none. */
void hfi_etcd_watches_use(struct etcd_watches *watches, struct hfi_etcd_stream *stream);
/* False if the server has ended a watch, as it does one that fell behind a compaction. */
bool hfi_etcd_watches_hear(struct etcd_watches *watches, const Hfi__WatchResponse *response);
/* Ends those that have lingered long enough. */
void hfi_etcd_watches_prune(struct etcd_watches *watches);
void hfi_etcd_watches_clear(struct etcd_watches *watches);

#endif
