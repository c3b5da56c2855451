/* crowd_agent URL: as tests/agent, for many locks at once through <holdfast/async.h>. */
#include <holdfast/async.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "agent_io.h"

enum { LOCKS_MAX = 4096, PATIENCE_MS = 60000 };

struct lock {
    json_t *name;
    hf_hold hold;
    bool held;
    int64_t rounds_left;
};

static hf_events *events;
static struct lock locks[LOCKS_MAX];
static size_t lock_count;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* NULL if none comes by `until`. */
static const hf_event *next_event(double until)
{
    const hf_event *event;
    while (!(event = hf_events_next(events)) && now() < until)
        poll(&(struct pollfd){.fd = hf_events_fd(events), .events = POLLIN}, 1, 50);
    return event;
}

/* Adds the event to the reply's list of that name. */
static void report(const char *list, const hf_event *event)
{
    static const char *const kinds[] = {"lock", "unlock", "lost"};
    struct lock *lock = event->tag;
    if (event->kind == HF_EVENT_LOCK && event->status == HF_OK) {
        lock->hold = event->hold;
        lock->held = true;
    }
    json_array_append_new(json_object_get(reply, list),
                          json_pack("{ss sO ss ss sI}", "kind", kinds[event->kind], "name",
                                    lock->name, "status", status_name(event->status), "error",
                                    event->message, "token", (json_int_t)hf_token(event->hold)));
}

static hf_status start_lock(struct lock *lock)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.mode = json_is_true(field("shared")) ? HF_SHARED : HF_EXCLUSIVE;
    options.limit = (uint32_t)number("limit");
    return hf_lock_start(events, json_string_value(lock->name), number("wait"), &options, lock,
                         NULL);
}

/* names, wait, shared, limit */
static hf_status start(void)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < json_array_size(field("names")) && status == HF_OK; i++) {
        if (lock_count == LOCKS_MAX)
            abort();
        struct lock *lock = &locks[lock_count++];
        *lock = (struct lock){.name = json_incref(json_array_get(field("names"), i)),
                              .rounds_left = number("rounds")};
        status = start_lock(lock);
    }
    return status;
}

/* Up to `count` events, or those that come within `ms`. -> events */
static hf_status collect(int64_t count, int64_t ms)
{
    json_object_set_new(reply, "events", json_array());
    double until = now() + (double)ms / 1000;
    for (const hf_event *event; count-- > 0 && (event = next_event(until));)
        report("events", event);
    return HF_OK;
}

/* Starts to unlock all that are held, except any named `but`. -> count */
static hf_status leave(void)
{
    json_int_t count = 0;
    for (struct lock *lock = locks; lock < locks + lock_count; lock++) {
        if (!lock->held || json_equal(lock->name, field("but")))
            continue;
        hf_status status = hf_unlock_start(events, lock->hold, lock);
        if (status != HF_OK)
            return status;
        count++;
        lock->held = false;
    }
    json_object_set_new(reply, "count", json_integer(count));
    return HF_OK;
}

/* As start, and takes and leaves each lock `rounds` times. -> holds, failures */
static hf_status contend(void)
{
    json_t *holds = json_array();
    json_object_set_new(reply, "holds", holds);
    json_object_set_new(reply, "failures", json_array());
    hf_status status = start();
    for (size_t busy = json_array_size(field("names")); busy > 0 && status == HF_OK;) {
        const hf_event *event = next_event(now() + PATIENCE_MS / 1000.0);
        if (!event)
            return HF_UNAVAILABLE;
        struct lock *lock = event->tag;
        if (event->status != HF_OK) {
            report("failures", event);
            busy--;
        } else if (event->kind == HF_EVENT_LOCK) {
            json_array_append_new(holds, json_pack("{sO sI sf}", "name", lock->name, "token",
                                                   (json_int_t)hf_token(event->hold), "at", now()));
            status = hf_unlock_start(events, event->hold, lock);
        } else if (--lock->rounds_left > 0) {
            status = start_lock(lock);
        } else {
            busy--;
        }
    }
    return status;
}

static hf_status serve(void)
{
    if (is_call("start"))
        return start();
    if (is_call("collect"))
        return collect(number("count"), field("ms") ? number("ms") : PATIENCE_MS);
    if (is_call("leave"))
        return leave();
    return is_call("contend") ? contend() : hf_ping(client);
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, SIG_IGN);
    reply = json_object();
    if (argc != 2 || hf_open(argv[1], &client) != HF_OK || hf_events_new(client, &events) != HF_OK)
        abort();
    send_reply(HF_OK);
    for (; (request = read_request()); json_decref(request)) {
        hf_status status = serve();
        hf_client_info info = HF_CLIENT_INFO_INIT;
        hf_info(client, &info);
        json_object_set_new(reply, "round_trips", json_integer((json_int_t)info.round_trips));
        json_object_set_new(reply, "at", json_real(now()));
        send_reply(status);
    }
    hf_events_free(events);
    hf_close(client);
    return 0;
}
