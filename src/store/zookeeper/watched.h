/* The locks that hf_watch() follows, by their paths, and whether each one's watches are set. */
#ifndef HOLDFAST_ZK_WATCHED_H
#define HOLDFAST_ZK_WATCHED_H

#include "store/zookeeper/session.h"

enum zk_arming { ZK_ALREADY_SET, ZK_TO_BE_SET, ZK_NO_ROOM };

/* Has an event at `path` tell the core of a change to `name`. After ZK_TO_BE_SET, the caller sets
 * the watches or else disarms it. */
enum zk_arming hfi_zk_watched_arm(struct zk_store *zk, const char *name, const char *path);
void hfi_zk_watched_disarm(struct zk_store *zk, const char *path);
/* The monitor then takes its watches off the server. */
void hfi_zk_watched_remove(struct zk_store *zk, const char *path);

bool hfi_zk_is_watched(struct zk_store *zk, const char *path);

/* Asking the time makes a child of the lock, which fires the watches on it. If each look did that,
 * watchers would wake each other for ever. So a watched lock remembers the store's time less ours,
 * or 0 if this user may not ask. The first returns false if it has none that is recent. */
bool hfi_zk_watched_recall_epoch(struct zk_store *zk, const char *path, int64_t *epoch_ms);
void hfi_zk_watched_keep_epoch(struct zk_store *zk, const char *path, int64_t epoch_ms);

/* The rest need the store's mutex. */

/* Takes a watch's event. */
void hfi_zk_watched_notify(struct zk_store *zk, const char *path, int type);
/* Says that the connection has come or gone, so that events may have been missed. */
void hfi_zk_watched_reset(struct zk_store *zk);
/* Takes the watches of removed locks off the server. The session must be connected. */
void hfi_zk_watched_sweep(struct zk_session *session);
void hfi_zk_watched_clear(struct zk_store *zk);

#endif
