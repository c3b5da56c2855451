/* Helpers for tests of <holdfast/async.h>. hf_lock() and hf_unlock() block here. */
#ifndef HOLDFAST_LOOP_H
#define HOLDFAST_LOOP_H

#include <holdfast/async.h>

#include "fixture.h"

enum { TAGS = 4096 };

/* Tags stand for numbers below TAGS. */
void *tag(size_t number);
size_t number_of(const hf_event *event);

/* They are freed when the test's process exits. */
hf_events *open_events(hf_client *client);

/* Starts a lock that must be accepted. */
hf_request start(hf_events *events, const char *name, int64_t wait_ms, hf_lock_options options,
                 size_t number);

/* Waits for the descriptor first, even if an event is already there. */
const hf_event *next_event(hf_events *events);

const hf_event *check_event(const hf_event *event, hf_event_kind kind, hf_status status,
                            size_t number, const char *file, int line);

/* Checks the next event, and gives it. */
#define expect(events, kind, status, number)                                                       \
    check_event(next_event(events), kind, status, number, __FILE__, __LINE__)

/* Waits for a grant. */
hf_hold granted(hf_events *events, const char *name, hf_lock_options options, size_t number);

/* No event comes in this time. */
void assert_quiet(hf_events *events, int wait_ms);

#endif
