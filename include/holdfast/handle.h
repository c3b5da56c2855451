/* Handles: a hold written as text, for another process to check, renew or release.
 *
 * A handle is one word of URL-safe ASCII. It names no store and holds no password, but whoever can
 * reach the store and has the handle can release the lock. */
#ifndef HOLDFAST_HANDLE_H
#define HOLDFAST_HANDLE_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_HANDLE_SIZE 1024 /* bytes that fit any handle and its NUL */

/* Takes a lock that outlives this process and that nothing renews: it ends one lease from now,
 * unless hf_handle_renew() extends it. `token` may be NULL. The owner is ignored, and
 * on_lost, max_hold_ms and keep_ms are refused. A lock that was waited for is then renewed to its
 * full lease, which neither wait_ms nor a cancel cuts short. HF_UNSUPPORTED on ZooKeeper, where a
 * lock ends with its session. */
HF_API hf_status hf_lock_detached(hf_client *client, const char *name, int64_t wait_ms,
                                  const hf_lock_options *options, char handle[HF_HANDLE_SIZE],
                                  int64_t *token);

/* hf_lock_detached(), but safe to repeat, from any process and at the same time. While `id` holds
 * the lock, it gets the same hold and token, with the lease renewed; while it waits, the same place
 * in the queue. An id follows the rules for names, and matters only within one lock.
 *
 * HF_INVALID if the id holds the lock in another mode or with another limit. HF_LOST if its hold
 * was broken, until that is released or its lease ends. A call that fails never releases a hold, so
 * after HF_UNAVAILABLE the id may have one: repeat the call, or release it. */
HF_API hf_status hf_lock_by_id(hf_client *client, const char *name, const char *id, int64_t wait_ms,
                               const hf_lock_options *options, char handle[HF_HANDLE_SIZE],
                               int64_t *token);

/* Releases the hold that `id` has, and gives its token, or 0, unless `token` is NULL. HF_NOT_FOUND
 * if it has none. HF_LOST if that was broken; it is released too. */
HF_API hf_status hf_release_by_id(hf_client *client, const char *name, const char *id,
                                  int64_t *token);

/* Makes a handle's hold an ordinary one of this client's: hf_unlock() and hf_close() release it,
 * and hf_detach() leaves it held. It is renewed now and at least every 2 s, so that a release or a
 * break from elsewhere is noticed soon. Several processes may be attached at once.
 *
 * `options` may be NULL. A lease of 0 is the handle's; the mode, limit, label and cancel are not
 * used. HF_LOST if the hold has ended or was revoked. HF_INVALID if the owner holds the name
 * already. HF_UNSUPPORTED on ZooKeeper. */
HF_API hf_status hf_attach(hf_client *client, const char *handle, const hf_lock_options *options,
                           hf_hold *hold);

/* Takes the place of a hold's last hf_unlock(), and never releases it: it renews the hold once
 * more, writes its handle, and stops renewing. HF_LOST, or the store's failure, is that renewal's.
 * If the handle is left empty, the hold is as it was: the call came from the wrong thread, on a
 * hold that was re-entered, or on ZooKeeper. */
HF_API hf_status hf_detach(hf_hold hold, char handle[HF_HANDLE_SIZE]);

/* Writes the handle of an ordinary hold, which stays this client's to renew and unlock. */
HF_API hf_status hf_handle_of(hf_hold hold, char handle[HF_HANDLE_SIZE]);

/* Reads the lock's name and token out of a handle, without asking the store. Either may be NULL. */
HF_API hf_status hf_handle_parse(const char *handle, char name[HF_NAME_MAX + 1], int64_t *token);

/* Asks whether a handle's lock is still held: HF_OK if the store has the hold and it is not
 * revoked, and otherwise HF_LOST. */
HF_API hf_status hf_handle_check(hf_client *client, const char *handle);

/* Makes the hold last at least lease_ms from now (0: the lease that it was taken with). HF_LOST if
 * it has ended or was revoked. */
HF_API hf_status hf_handle_renew(hf_client *client, const char *handle, int64_t lease_ms);

/* Makes the hold end lease_ms from now, even if that is sooner. A process that holds it or is
 * attached to it is not told, so shorten it only once there is none. HF_LOST if it has ended or was
 * revoked. After HF_IN_DOUBT the request may still arrive, and undo a later renewal: count on no
 * more than lease_ms from any renewal of this hold. */
HF_API hf_status hf_handle_set_lease(hf_client *client, const char *handle, int64_t lease_ms);

/* Changes the label of a handle's hold, as hf_set_label() does. It leaves the lease alone, and
 * works on ZooKeeper too. */
HF_API hf_status hf_handle_set_label(hf_client *client, const char *handle, const char *label);

/* Releases the hold. HF_LOST if it had already ended or was revoked. */
HF_API hf_status hf_handle_release(hf_client *client, const char *handle);

#ifdef __cplusplus
}
#endif

#endif
