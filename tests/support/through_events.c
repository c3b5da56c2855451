#include "through_events.h"

#include <holdfast/async.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024 };

struct loop {
    struct loop *next;
    hf_client *client;
    hf_events *events;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool has_reader;
};

/* The tag of a request. */
struct call {
    hf_event_kind kind;
    bool done;
    hf_status status;
    hf_hold hold;
    char message[MESSAGE_SIZE];
};

static pthread_mutex_t loops_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct loop *loops;
static bool forked; /* so the mutex may be locked for good, and the loops are the parent's */

static void note_fork(void)
{
    forked = true;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

static struct loop **place_of(const hf_client *client)
{
    struct loop **place = &loops;
    while (*place && (*place)->client != client)
        place = &(*place)->next;
    return place;
}

static struct loop *loop_of(const hf_client *client)
{
    pthread_mutex_lock(&loops_mutex);
    struct loop *loop = *place_of(client);
    pthread_mutex_unlock(&loops_mutex);
    return loop;
}

hf_status attach_events(hf_client *client)
{
    pthread_mutex_lock(&loops_mutex);
    struct loop **place = place_of(client);
    hf_events *events = NULL;
    hf_status status = *place ? HF_OK : hf_events_new(client, &events);
    if (events) {
        if (!(*place = malloc(sizeof **place)))
            abort();
        **place = (struct loop){.client = client,
                                .events = events,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    }
    pthread_mutex_unlock(&loops_mutex);
    return status;
}

void close_with_events(hf_client *client)
{
    struct loop *loop = NULL;
    if (!forked) {
        pthread_mutex_lock(&loops_mutex);
        struct loop **place = place_of(client);
        if ((loop = *place))
            *place = loop->next;
        pthread_mutex_unlock(&loops_mutex);
    }
    if (loop)
        hf_events_free(loop->events);
    free(loop);
    hf_close(client);
}

/* A program cannot set hf_last_error(). So an event's message is kept here, and a failure that
 * quotes MARK is provoked: the message is the latest for as long as that failure is. */
#define MARK "see-the-event"
static _Thread_local char event_message[MESSAGE_SIZE];

static void set_last_error(const char *message)
{
    snprintf(event_message, sizeof event_message, "%s", message);
    hf_parse_duration(MARK, &(int64_t){0});
}

const char *last_error_or_event(void)
{
    return strstr(hf_last_error(), MARK) ? event_message : hf_last_error();
}

static void deliver(const hf_event *event)
{
    if (event->kind == HF_EVENT_LOST) /* whose call has returned */
        return;
    struct call *call = event->tag;
    if (call->done || call->kind != event->kind)
        abort();
    call->done = true;
    call->status = event->status;
    call->hold = event->hold;
    snprintf(call->message, sizeof call->message, "%s", event->message);
}

static hf_status await(struct loop *loop, struct call *call)
{
    pthread_mutex_lock(&loop->mutex);
    while (!call->done) {
        if (loop->has_reader) {
            pthread_cond_wait(&loop->changed, &loop->mutex);
            continue;
        }
        loop->has_reader = true;
        pthread_mutex_unlock(&loop->mutex);
        poll(&(struct pollfd){.fd = hf_events_fd(loop->events), .events = POLLIN}, 1, -1);
        pthread_mutex_lock(&loop->mutex);
        for (const hf_event *event; (event = hf_events_next(loop->events));)
            deliver(event);
        loop->has_reader = false;
        pthread_cond_broadcast(&loop->changed);
    }
    pthread_mutex_unlock(&loop->mutex);
    if (call->status != HF_OK)
        set_last_error(call->message);
    return call->status;
}

hf_status lock_through_events(hf_client *client, const char *name, int64_t wait_ms,
                              const hf_lock_options *options, hf_hold *hold)
{
    struct call call = {.kind = HF_EVENT_LOCK};
    hf_status status = attach_events(client);
    struct loop *loop = loop_of(client);
    if (status == HF_OK)
        status = hf_lock_start(loop->events, name, wait_ms, options, &call, NULL);
    if (status == HF_OK)
        status = await(loop, &call);
    *hold = call.hold;
    return status;
}

hf_status unlock_through_events(hf_hold hold)
{
    struct loop *loop = loop_of(hold.private_client);
    if (!loop)
        return hf_unlock(hold);
    struct call call = {.kind = HF_EVENT_UNLOCK};
    hf_status status = hf_unlock_start(loop->events, hold, &call);
    return status == HF_OK ? await(loop, &call) : status;
}
