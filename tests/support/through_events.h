/* A lock and an unlock that block, made out of <holdfast/async.h>. All threads of a client share
 * one hf_events, and those that wait take turns at reading it. */
#ifndef HOLDFAST_THROUGH_EVENTS_H
#define HOLDFAST_THROUGH_EVENTS_H

#include <holdfast.h>

/* Makes the client's hf_events, unless it has one. */
hf_status attach_events(hf_client *client);

/* Attaches events first. As with hf_lock_start(), HF_OWNER_THREAD means HF_OWNER_UNIQUE. */
hf_status lock_through_events(hf_client *client, const char *name, int64_t wait_ms,
                              const hf_lock_options *options, hf_hold *hold);

/* A hold whose client is closed, or has no events attached, goes to hf_unlock(). */
hf_status unlock_through_events(hf_hold hold);

/* hf_last_error(), or the event's message if this thread's latest failure came as an event. */
const char *last_error_or_event(void);

/* hf_close(), which also frees the attached events. */
void close_with_events(hf_client *client);

#endif
