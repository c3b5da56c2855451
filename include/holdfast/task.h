/* Task queues: work that is not lost when its worker dies. They need Redis or a SQL store.
 *
 *     add --> delayed --> ready --> running --> finished, and gone
 *                ^          ^         |
 *                |          +---------+  its worker died, or put it back
 *                +--------------------+  it failed
 *                                     +--> dead, after its last attempt
 *
 * A delivery of a task is a hold: it has a lease that is renewed and a token, and it can be lost.
 * A task may be delivered more than once, but never validly to two workers at once.
 *
 * A queue's name and a task's id follow the rules for lock names. A queue is unrelated to any lock
 * or collection of the same name, and one that was never written is empty. */
#ifndef HOLDFAST_TASK_H
#define HOLDFAST_TASK_H

#include <holdfast/async.h>
#include <holdfast/connection.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_TASK_ID_SIZE 256                        /* bytes that fit any id and its NUL */
#define HF_TASK_DELAY_MAX_MS INT64_C(315360000000) /* 3,650 days */

/* Adding */

typedef struct hf_task_add_options {
    size_t size;      /* set by HF_TASK_ADD_OPTIONS_INIT */
    const char *id;   /* NULL for a random one */
    int64_t delay_ms; /* before it is ready, on the store's clock */
} hf_task_add_options;

/* clang-format off */
#define HF_TASK_ADD_OPTIONS_INIT {sizeof(hf_task_add_options), NULL, 0}
/* clang-format on */

/* Adds a task with a value of up to HF_VALUE_MAX bytes. Its id goes to `id`, even if the store then
 * fails. `options` and `id` may be NULL.
 *
 * HF_CONFLICT, and no change: a task with that id is ready, delayed or running. One that is dead is
 * replaced.
 *
 * A request whose reply was lost is sent again, and adds nothing twice even if the task has been
 * finished meanwhile. The call is HF_IN_DOUBT only if that is refused, or fails for a second
 * timeout=; repeat it with the same id. After any other failure nothing was added. */
HF_API hf_status hf_task_add(hf_client *client, const char *queue, const void *data, size_t size,
                             const hf_task_add_options *options, char id[HF_TASK_ID_SIZE]);

/* hf_task_add() inside your transaction, so that the task exists if and only if you commit. The
 * connection must lead to the client's database. Nothing is sent twice here. As any INSERT may, it
 * changes the connection's last insert id. */
HF_API hf_status hf_task_add_in(hf_client *client, hf_connection connection, const char *queue,
                                const void *data, size_t size, const hf_task_add_options *options,
                                char id[HF_TASK_ID_SIZE]);

/* Working */

typedef struct hf_task_options {
    size_t size;      /* set by HF_TASK_OPTIONS_INIT */
    int64_t attempts; /* the task is dead once this many have failed or been lost; 0 for 5 */
    /* After a first failure; 0 for 1 s. It doubles with each attempt, as far as an hour. */
    int64_t retry_delay_ms;
    /* If not 0, the call is HF_NOT_FOUND as soon as no task is ready, delayed or running. */
    int64_t drain;

    /* As in hf_lock_options. */
    int64_t lease_ms;
    int64_t max_hold_ms;
    const char *label;
    hf_lost_fn on_lost;
    void *on_lost_arg;
    hf_cancel *cancel;
} hf_task_options;

/* clang-format off */
#define HF_TASK_OPTIONS_INIT {sizeof(hf_task_options), 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL}
/* clang-format on */

/* One delivery. It is yours until hf_task_free(), and may gain fields at the end. */
typedef struct hf_task {
    hf_hold hold; /* for hf_token(), hf_check() and the rest; any thread may end it */
    const char *id;
    const void *data; /* followed by a NUL that `size` does not count */
    size_t size;
    int64_t attempt; /* from 1 */
} hf_task;

/* Takes the oldest task that is ready, waiting up to wait_ms for one. HF_BUSY if none was. Outages
 * are waited out as in hf_lock(). `options` may be NULL. On failure *task is NULL.
 *
 * Each HF_OK needs hf_task_finish(), hf_task_fail() or hf_task_put_back(), even after the hold is
 * lost. hf_unlock() or hf_close() in their place counts as the death of the worker: the attempt is
 * used up, and the task is ready again at once.
 *
 * Tokens rise from each delivery of an id to the next. */
HF_API hf_status hf_task_take(hf_client *client, const char *queue, int64_t wait_ms,
                              const hf_task_options *options, hf_task **task);

/* Ends a delivery and removes its task. It returns as hf_unlock() does. HF_LOST: the delivery was
 * lost, so its outcome did not count. HF_UNAVAILABLE: the store did not confirm the outcome, which
 * is sent again in the background; the task may be delivered again. HF_INVALID: the hold is a
 * lock's. */
HF_API hf_status hf_task_finish(hf_hold hold);

/* Ends a delivery and delays its task, or after its last attempt keeps it as dead. It returns as
 * hf_task_finish() does. `reason` may be NULL. It is shown in listings, cut to HF_NAME_MAX bytes,
 * and with '?' for whatever a name may not have. */
HF_API hf_status hf_task_fail(hf_hold hold, const char *reason);

/* Ends a delivery and makes its task ready again, in its old place, without using up an attempt. It
 * returns as hf_task_finish() does. */
HF_API hf_status hf_task_put_back(hf_hold hold);

/* Frees a task's memory, and does not end the delivery. NULL is allowed. */
HF_API void hf_task_free(hf_task *task);

/* Without blocking
 *
 * These work with the events of <holdfast/async.h>. */

/* Starts hf_task_add(). On HF_OK exactly one HF_EVENT_TASK_ADDED follows. The value is copied. Adds
 * to one queue that a client starts are sent one at a time, in that order, and count towards
 * HF_PENDING_MAX. They go on after hf_events_free(), but hf_shutdown() and hf_close() cancel those
 * not yet sent. */
HF_API hf_status hf_task_add_start(hf_events *events, const char *queue, const void *data,
                                   size_t size, const hf_task_add_options *options, void *tag,
                                   char id[HF_TASK_ID_SIZE]);

/* Starts hf_task_take(). It is as hf_lock_start(), with an HF_EVENT_TASK for its result. A task
 * whose event is never read is put back. */
HF_API hf_status hf_task_take_start(hf_events *events, const char *queue, int64_t wait_ms,
                                    const hf_task_options *options, void *tag, hf_request *request);

/* Starts hf_task_finish(). As with hf_unlock_start(), the result is an HF_EVENT_UNLOCK. */
HF_API hf_status hf_task_finish_start(hf_events *events, hf_hold hold, void *tag);

/* Starts hf_task_fail(). As with hf_unlock_start(), the result is an HF_EVENT_UNLOCK. */
HF_API hf_status hf_task_fail_start(hf_events *events, hf_hold hold, const char *reason, void *tag);

/* Starts hf_task_put_back(). As with hf_unlock_start(), the result is an HF_EVENT_UNLOCK. */
HF_API hf_status hf_task_put_back_start(hf_events *events, hf_hold hold, void *tag);

/* Looking and mending */

/* A task whose delay or lease has run out is in the state that follows. */
typedef enum hf_task_state {
    HF_TASK_READY,
    HF_TASK_DELAYED,
    HF_TASK_RUNNING,
    HF_TASK_DEAD,
    HF_TASK_STATES /* the length of an array by state */
} hf_task_state;

/* How many tasks are in each state, at one moment. */
HF_API hf_status hf_task_count(hf_client *client, const char *queue,
                               int64_t counts[HF_TASK_STATES]);

/* It lives until the callback returns, and may gain fields at the end. No string is NULL. */
typedef struct hf_task_info {
    const char *id;
    hf_task_state state;
    size_t size;        /* of its value */
    int64_t attempts;   /* so far, with the one that is running */
    int64_t age_ms;     /* since it was added */
    int64_t due_ms;     /* until a delayed task is ready, or a running one's lease ends; else 0 */
    const char *reason; /* given for its latest attempt that failed; empty if that one was lost */

    /* Of a running task's worker; otherwise empty or 0. */
    const char *host;
    int64_t pid;
    const char *label;
    int64_t token;
    const char *user;
} hf_task_info;

/* Returns 0 to go on, and anything else to stop. It may use the client. */
typedef int (*hf_task_fn)(const hf_task_info *task, void *arg);

/* Visits the tasks in one state: ready and dead ones oldest first, and the others as they fall due.
 * The store is read a page at a time, so the result is not a snapshot. */
HF_API hf_status hf_task_list(hf_client *client, const char *queue, hf_task_state state,
                              hf_task_fn visit, void *arg);

/* Makes dead tasks ready, in their old places, with no attempt used. It acts on the dead task with
 * this id, which is HF_NOT_FOUND if there is none, or with a NULL id on all that are dead. *count,
 * unless that is NULL, says how many, even after a failure. HF_IN_DOUBT: a reply was lost, so there
 * may have been more. */
HF_API hf_status hf_task_retry(hf_client *client, const char *queue, const char *id,
                               int64_t *count);

/* Removes dead tasks for good. `id`, `count` and the result are as for hf_task_retry(). */
HF_API hf_status hf_task_discard(hf_client *client, const char *queue, const char *id,
                                 int64_t *count);

#ifdef __cplusplus
}
#endif

#endif
