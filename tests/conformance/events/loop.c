#include "loop.h"

static char tags[TAGS];
static hf_events *opened[8];
static size_t opened_count;

void *tag(size_t number)
{
    assert_in_range(number, 0, TAGS - 1);
    return &tags[number];
}

size_t number_of(const hf_event *event)
{
    size_t number = (uintptr_t)event->tag - (uintptr_t)tags;
    assert_in_range(number, 0, TAGS - 1);
    return number;
}

static void free_events(void)
{
    while (opened_count > 0)
        hf_events_free(opened[--opened_count]);
}

hf_events *open_events(hf_client *client)
{
    assert_true(opened_count < COUNT(opened));
    assert_ok(hf_events_new(client, &opened[opened_count]));
    atexit(free_events);
    return opened[opened_count++];
}

hf_request start(hf_events *events, const char *name, int64_t wait_ms, hf_lock_options options,
                 size_t number)
{
    hf_request request;
    assert_ok(hf_lock_start(events, name, wait_ms, &options, tag(number), &request));
    return request;
}

const hf_event *next_event(hf_events *events)
{
    for (int64_t give_up = now_ms() + PATIENCE_MS;;) {
        assert_true(now_ms() < give_up && readable(hf_events_fd(events), PATIENCE_MS));
        const hf_event *event = hf_events_next(events);
        if (event)
            return event;
    }
}

const hf_event *check_event(const hf_event *event, hf_event_kind kind, hf_status status,
                            size_t number, const char *file, int line)
{
    if (event->kind != kind || number_of(event) != number) {
        print_error("wanted kind %d and tag %zu, but got %d and %zu (%s)\n", kind, number,
                    event->kind, number_of(event), event->message);
        _fail(file, line);
    }
    check_status(event->status, status, event->message, file, line);
    assert_int_equal(*event->message == '\0', status == HF_OK);
    if (kind == HF_EVENT_LOCK && status != HF_OK)
        assert_memory_equal(&event->hold, &(hf_hold){0}, sizeof(hf_hold));
    return event;
}

hf_hold granted(hf_events *events, const char *name, hf_lock_options options, size_t number)
{
    start(events, name, PATIENCE_MS, options, number);
    return expect(events, HF_EVENT_LOCK, HF_OK, number)->hold;
}

void assert_quiet(hf_events *events, int wait_ms)
{
    int64_t end = now_ms() + wait_ms;
    do {
        assert_null(hf_events_next(events));
        readable(hf_events_fd(events), wait_ms > 0 ? 5 : 0);
    } while (now_ms() < end);
}
