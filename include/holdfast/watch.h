/* Following who holds a lock, as a leader's followers do, without joining its queue.
 *
 * A watch reports the holders now, and again whenever they differ: in who they are, or in a token,
 * mode, label or revocation. Renewals and waiters are no change. It reports states, not a history:
 * a hold that begins and ends between two looks at the store is missed, and a report that has not
 * been read gives way to a later one. Only holding a lock proves anything, so fence what matters.
 *
 * When the store cannot be read the holders are unknown. A watch reports that once, goes on, and
 * reports the holders again when it can. It ends on the failures that would end hf_lock(), such as
 * a store that was never reached. */
#ifndef HOLDFAST_WATCH_H
#define HOLDFAST_WATCH_H

#include <holdfast/admin.h>
#include <holdfast/async.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With HF_OK, `lock` lives until this returns, and has no holders if it is free. With any other
 * status `lock` is NULL, and hf_last_error() says why the store cannot be read. Returns 0 to go on,
 * and anything else to stop. */
typedef int (*hf_watch_fn)(hf_status status, const hf_lock_info *lock, void *arg);

/* Calls `visit` for each report of a lock's holders, on the calling thread. It may use the client,
 * but not close it. HF_TRY makes one report. `cancel` may be NULL.
 *
 * HF_OK once `visit` has asked to stop. When wait_ms is over, HF_BUSY, or the store's failure if
 * the holders are unknown then. */
HF_API hf_status hf_watch(hf_client *client, const char *name, int64_t wait_ms, hf_cancel *cancel,
                          hf_watch_fn visit, void *arg);

/* Starts a watch whose reports are HF_EVENT_WATCH, with `status` and `lock` as for hf_watch_fn. It
 * lasts until hf_request_cancel(), hf_shutdown() or a failure, and then exactly one
 * HF_EVENT_WATCH_ENDED follows. It fails as hf_lock_start() does, with no event. `request` may be
 * NULL. */
HF_API hf_status hf_watch_start(hf_events *events, const char *name, void *tag,
                                hf_request *request);

#ifdef __cplusplus
}
#endif

#endif
