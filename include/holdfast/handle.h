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
 * on_lost and max_hold_ms are refused. A lock that was waited for is then renewed to its full
 * lease, which neither wait_ms nor a cancel cuts short. HF_UNSUPPORTED on ZooKeeper, where a lock
 * ends with its session. */
HF_API hf_status hf_lock_detached(hf_client *client, const char *name, int64_t wait_ms,
                                  const hf_lock_options *options, char handle[HF_HANDLE_SIZE],
                                  int64_t *token);

/* Writes the handle of an ordinary hold, which stays this client's to renew and unlock. */
HF_API hf_status hf_handle_of(hf_hold hold, char handle[HF_HANDLE_SIZE]);

/* Reads the lock's name and token out of a handle, without asking the store. Either may be NULL. */
HF_API hf_status hf_handle_parse(const char *handle, char name[HF_NAME_MAX + 1], int64_t *token);

/* HF_OK if the store has the hold and it is not revoked, and otherwise HF_LOST. */
HF_API hf_status hf_handle_check(hf_client *client, const char *handle);

/* Makes the hold last at least lease_ms from now (0: the lease that it was taken with). HF_LOST if
 * it has ended or was revoked. */
HF_API hf_status hf_handle_renew(hf_client *client, const char *handle, int64_t lease_ms);

/* As hf_set_label(). It leaves the lease alone, and works on ZooKeeper too. */
HF_API hf_status hf_handle_set_label(hf_client *client, const char *handle, const char *label);

/* Releases the hold. HF_LOST if it had already ended or was revoked. */
HF_API hf_status hf_handle_release(hf_client *client, const char *handle);

#ifdef __cplusplus
}
#endif

#endif
