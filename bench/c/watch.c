/* bench-watch URL: one client watches a lock, and another takes and releases it. It answers
 * "change COUNT" with how long those changes took to see, and "idle MS" with what idling cost. */
#include <err.h>
#include <holdfast/watch.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "waits.h"

/* Before each change. The pauses vary, so that changes fall at every point between two polls. */
enum { LEAST_PAUSE_MS = 25, PAUSE_STEP_MS = 37, PAUSE_RANGE_MS = 100 };

static void await_holders(hf_events *events, size_t holders)
{
    const hf_event *event;
    while (!(event = hf_events_next(events)))
        poll(&(struct pollfd){.fd = hf_events_fd(events), .events = POLLIN}, 1, -1);
    if (!event->lock || event->lock->holders != holders)
        errx(1, "the watch did not report %zu holders: %s", holders, event->message);
}

/* Each time counts from the start of the call that makes the change. */
static void change(hf_client *holder, hf_events *events, int64_t count)
{
    struct waits waits = new_waits(count);
    hf_hold hold = {0};
    for (int64_t i = 0; i < count / 2 * 2; i++) {
        sleep_ns((LEAST_PAUSE_MS + i * PAUSE_STEP_MS % PAUSE_RANGE_MS) * MILLISECOND);
        bool takes = i % 2 == 0;
        int64_t start = now_ns();
        if (takes)
            must(hf_lock(holder, "watched", HF_TRY, NULL, &hold));
        else
            must(hf_unlock(hold));
        await_holders(events, takes);
        add_wait(&waits, now_ns() - start);
    }
    finish_reply(&waits);
}

static void idle(hf_client *watcher, int64_t ms)
{
    int64_t trips = round_trips(watcher);
    int64_t cpu = process_cpu_ns();
    sleep_ns(ms * MILLISECOND);
    printf("round_trips=%" PRId64 " cpu_ns=%" PRId64 "\n", round_trips(watcher) - trips,
           process_cpu_ns() - cpu);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(64, "usage: bench-watch URL");
    hf_client *holder;
    hf_client *watcher;
    hf_events *events;
    must(hf_open(argv[1], &holder));
    must(hf_ping(holder));
    must(hf_open(argv[1], &watcher));
    must(hf_events_new(watcher, &events));
    must(hf_watch_start(events, "watched", NULL, NULL));
    await_holders(events, 0);

    char request[16];
    char amount[24];
    while (scanf("%15s %23s", request, amount) == 2) {
        if (*request == 'c')
            change(holder, events, number(amount));
        else
            idle(watcher, number(amount));
        fflush(stdout);
    }
    hf_events_free(events);
    hf_close(watcher);
    hf_close(holder);
    return 0;
}
