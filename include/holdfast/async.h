/* Locks for an event loop. Nothing here waits on the network: a call starts a request, and its
 * result comes later as an event. One descriptor serves any number of requests and holds.
 *
 *     hf_lock_start(events, "orders/42", 5000, NULL, order, NULL);
 *     ... and whenever hf_events_fd(events) is readable:
 *     for (const hf_event *event; (event = hf_events_next(events));)
 *         handle(event);
 *
 * The holds are ordinary ones, and blocking and non-blocking callers wait in one queue. As with
 * hf_unlock(), a call that ends a hold waits for its on_lost if that is running, so a loop is
 * better served by HF_EVENT_LOST. */
#ifndef HOLDFAST_ASYNC_H
#define HOLDFAST_ASYNC_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_PENDING_MAX 262144 /* locks, tasks and watches on one hf_events, until they are read */

/* A queue of events. Any thread may start requests on it, but only one at a time may read it. */
typedef struct hf_events hf_events;

/* A value to copy freely, as hf_hold is. Its fields are private, and each use is checked. */
typedef struct hf_request {
    hf_client *private_client;
    uint64_t private_serial;
} hf_request;

typedef enum hf_event_kind {
    HF_EVENT_LOCK,   /* the result of hf_lock_start() */
    HF_EVENT_UNLOCK, /* the result of hf_unlock_start() */
    /* A hold from hf_lock_start() is lost, and still needs its unlock. It has that call's tag, and
     * comes after its HF_EVENT_LOCK. It never comes once the unlock has been called. */
    HF_EVENT_LOST,
    HF_EVENT_TASK,       /* the result of hf_task_take_start(), after which the above hold too */
    HF_EVENT_TASK_ADDED, /* the result of hf_task_add_start() */
    HF_EVENT_WATCH,      /* a report of hf_watch_start() */
    HF_EVENT_WATCH_ENDED /* that watch's last event, whose status says why */
} hf_event_kind;

/* It may gain fields at the end. */
typedef struct hf_event {
    hf_event_kind kind;
    /* What hf_lock() or hf_unlock() would have returned. A lock that was granted, and then lost
     * before its event was read, is HF_LOST and needs no unlock. */
    hf_status status;
    void *tag;
    hf_hold hold;        /* zeroed for a lock that failed */
    const char *message; /* as hf_last_error() would give it; empty for HF_OK */
    /* Of an HF_EVENT_TASK with HF_OK, and otherwise NULL. It is yours until hf_task_free(). */
    struct hf_task *task;
    /* Of an HF_EVENT_WATCH with HF_OK, and otherwise NULL. It lives as long as the event. */
    const struct hf_lock_info *lock;
} hf_event;

/* Makes a queue of events. Make one for each event loop. On failure *events is NULL. */
HF_API hf_status hf_events_new(hf_client *client, hf_events **events);

/* A descriptor to poll for reading, and never to read or close. It is readable while an event
 * waits, and by each hold's deadline even if the library's threads are stuck. It may also be
 * readable for nothing, until hf_events_next() has returned NULL. -1 for NULL. */
HF_API int hf_events_fd(hf_events *events);

/* Starts hf_lock(). On HF_OK exactly one HF_EVENT_LOCK follows, and on a failure none does: bad
 * input, HF_CANCELLED after hf_shutdown(), or HF_NO_MEMORY, as past HF_PENDING_MAX.
 *
 * One thread serves many requests here, so the owner HF_OWNER_THREAD means HF_OWNER_UNIQUE. An
 * owner key re-enters as usual. A fired options->cancel is noticed within 25 ms.
 *
 * `options` and `request` may be NULL. */
HF_API hf_status hf_lock_start(hf_events *events, const char *name, int64_t wait_ms,
                               const hf_lock_options *options, void *tag, hf_request *request);

/* Ends the request's wait or watch, so that its event is HF_CANCELLED. HF_NOT_FOUND if it has
 * already ended: its event may then be a grant, which needs an unlock. */
HF_API hf_status hf_request_cancel(hf_request request);

/* Starts hf_unlock(), for any hold of the same client. On HF_OK the hold has been left and exactly
 * one HF_EVENT_UNLOCK follows. A failure, such as HF_NOT_OWNER, leaves the hold as it was.
 *
 * If an owner key has entered a hold several times, give the tag of the lock that this call ends.
 * With any other tag it ends the latest. */
HF_API hf_status hf_unlock_start(hf_events *events, hf_hold hold, void *tag);

/* The next event, or NULL if there is none. It lives until the next call on these events of this
 * function or of hf_events_free(). */
HF_API const hf_event *hf_events_next(hf_events *events);

/* Cancels pending locks and watches, and releases the grants that were not read. Unlocks that have
 * started go on, and the other holds stay held. It must not race with other calls on these events,
 * and may come before or after hf_close(). NULL is allowed. */
HF_API void hf_events_free(hf_events *events);

#ifdef __cplusplus
}
#endif

#endif
