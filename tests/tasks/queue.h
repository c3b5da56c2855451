/* Helpers for tests on the task queue QUEUE. Each task's value is its id. */
#ifndef HOLDFAST_QUEUE_H
#define HOLDFAST_QUEUE_H

#include <holdfast/task.h>

#include "loop.h"

#define QUEUE "q"

enum { HOUR_MS = 3600000 };

hf_task_options usual(void);
hf_task_options last_attempt(void);

hf_status add_later(hf_client *client, const char *id, int64_t delay_ms);

#define add_now(client, id) assert_ok(add_later(client, id, 0))

/* Waits for a task, which must be this attempt at this id. */
hf_hold deliver(hf_client *client, hf_task_options options, const char *id, int64_t attempt);

/* "READY DELAYED RUNNING DEAD". It lasts until the next call. */
const char *counts(hf_client *client);

#define assert_counts(client, wanted) assert_string_equal(counts(client), wanted)

/* The ids in a state, each followed by a space. It lasts until the next call. */
const char *listed(hf_client *client, hf_task_state state);

/* The first task in a state, which must have one. Its strings last until the next call. */
hf_task_info first_in(hf_client *client, hf_task_state state);

#endif
