/* Runs code that was written for hf_lock() and hf_unlock() through the API that $TEST_API names:
 *
 *   blocking   those calls themselves; the default
 *   events     hf_lock_start() and hf_unlock_start(), on one hf_events for each client
 *   mixed      some calls through each
 *
 * In the last two each thread has an owner key in place of HF_OWNER_THREAD. A forked child is
 * always blocking. Including this header redirects the calls. */
#ifndef HOLDFAST_EITHER_API_H
#define HOLDFAST_EITHER_API_H

#include "through_events.h"

/* For a test of what only the blocking calls promise. Call it first. */
void use_blocking_api(void);

hf_status either_lock(hf_client *client, const char *name, int64_t wait_ms,
                      const hf_lock_options *options, hf_hold *hold);
hf_status either_lock_all(hf_client *client, const char *const *names, size_t count,
                          int64_t wait_ms, const hf_lock_options *options, hf_hold *holds);
hf_status either_unlock(hf_hold hold);

/* hf_unlock() itself, as on_lost needs: it must not wait for an event. */
hf_status blocking_unlock(hf_hold hold);

#define hf_lock(...) either_lock(__VA_ARGS__)
#define hf_lock_all(...) either_lock_all(__VA_ARGS__)
#define hf_unlock(...) either_unlock(__VA_ARGS__)
#define hf_close(client) close_with_events(client)
#define hf_last_error() last_error_or_event()

#endif
