#include "flight.h"

#include <err.h>
#include <holdfast/async.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

enum { PATIENCE_MS = 60000 };

static const hf_event *await_event(hf_events *events)
{
    const hf_event *event;
    while (!(event = hf_events_next(events))) {
        if (poll(&(struct pollfd){.fd = hf_events_fd(events), .events = POLLIN}, 1, PATIENCE_MS) <
            1)
            errx(1, "no event came");
    }
    return event;
}

static void start_lock(hf_events *events, struct lock *lock)
{
    must(hf_lock_start(events, lock->name, HF_FOREVER, NULL, lock, NULL));
}

int64_t fly_holdfast(void *client, struct lock *locks, int64_t count, int64_t end)
{
    int64_t round_trips_before = round_trips(client);
    hf_events *events;
    must(hf_events_new(client, &events));
    for (int64_t i = 0; i < count; i++)
        start_lock(events, &locks[i]);
    int64_t grants = 0;
    for (int64_t in_flight = count; in_flight > 0;) {
        const hf_event *event = await_event(events);
        struct lock *lock = event->tag;
        if (event->kind == HF_EVENT_LOST || event->status != HF_OK)
            errx(1, "%s: %s", lock->name, event->message);
        if (event->kind == HF_EVENT_LOCK) {
            grants++;
            must(hf_unlock_start(events, event->hold, lock));
        } else if (now_ns() < end) {
            start_lock(events, lock);
        } else {
            in_flight--;
        }
    }
    hf_events_free(events);
    printf("round_trips=%" PRId64 " ", round_trips(client) - round_trips_before);
    return grants;
}
