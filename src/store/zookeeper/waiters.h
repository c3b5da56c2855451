/* The claims that have had to wait: which node each one watches, and when it was granted. */
#ifndef HOLDFAST_ZK_WAITERS_H
#define HOLDFAST_ZK_WAITERS_H

#include "store/zookeeper/session.h"

/* Has a change to `watched` wake the claim, whose own node is at `path`. A `token` says that the
 * deletion of `watched` is the grant. Call it before asking the server to watch. */
hf_status hfi_zk_waiter_add(struct zk_store *zk, const struct hfi_claim *claim, const char *path,
                            const char *watched, int64_t token);

/* Whether the claim's watch has yet to fire. */
bool hfi_zk_waiter_is_watching(struct zk_store *zk, const char *id);

/* The same, but from now on the watch only makes the claim look again, and is never its grant. */
bool hfi_zk_waiter_watch_without_grant(struct zk_store *zk, const char *id);

void hfi_zk_waiter_granted(struct zk_store *zk, const char *id);
void hfi_zk_waiter_remove(struct zk_store *zk, const char *id);

/* The rest need the store's mutex. */

void hfi_zk_waiters_clear(struct zk_store *zk);

/* Whether some claim has a watch on `path` that has yet to fire. */
bool hfi_zk_waiters_watch(const struct zk_store *zk, const char *path);

void hfi_zk_waiters_notify(struct zk_store *zk, const char *path, bool deleted);

/* Rewrites the node of each claim that has been held for 50 ms since its wait, so that the node's
 * modification time tells others of the grant. A shorter hold saves that write. Returns whether any
 * claim is left to wait or to be stamped. */
bool hfi_zk_waiters_stamp(struct zk_session *session, hfi_time now);

#endif
