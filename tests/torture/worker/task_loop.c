#include "task_loop.h"

#include <poll.h>
#include <string.h>

#include "task_actor.h"

enum { BURST = 8, BURST_MS = 4000, TICK_MS = 25, DESKS = 2 };

/* One delivery at a time, and its tag. */
struct desk {
    struct turn turn;
    const char *queue;
    hf_request request;
    int64_t started; /* the take or the ending that is under way */
    int64_t wait_ms;
    int64_t due; /* when to start, cancel or end */
    enum { IDLE, TAKING, WORKING, ENDING } state;
    bool cancelled; /* hf_request_cancel() returned HF_OK */
};

struct loop {
    struct actor *actor;
    hf_events *events;
    struct desk desks[DESKS];
    struct addition additions[BURST];
    int adding;
    int64_t burst_at;
};

static void start_burst(struct loop *loop)
{
    for (; loop->adding < BURST; loop->adding++) {
        struct addition *addition = &loop->additions[loop->adding];
        plan_addition(loop->actor, STEADY_QUEUE, addition);
        if (add(addition, loop->events) != HF_OK)
            die("hf_task_add_start");
    }
    loop->burst_at = now() + roll(loop->actor, 2 * BURST_MS) * MS;
}

/* A take that gives up may hide a task for a moment, which blinds the check of order. So those on
 * the steady queue are patient. */
static void start_take(struct loop *loop, struct desk *desk)
{
    bool patient = strcmp(desk->queue, STEADY_QUEUE) == 0;
    hf_task_options options = ask_for_task(&desk->turn, desk->queue);
    desk->state = TAKING;
    desk->cancelled = false;
    desk->wait_ms = patient ? 3000 : choose_short_wait_ms(loop->actor);
    desk->started = now();
    desk->due = patient || roll(loop->actor, 4) ? INT64_MAX : desk->started;
    if (hf_task_take_start(loop->events, desk->queue, desk->wait_ms, &options, desk,
                           &desk->request) != HF_OK)
        die("hf_task_take_start");
}

static void start_ending(struct loop *loop, struct desk *desk)
{
    desk->state = ENDING;
    desk->started = now();
    if (start_ending_task(&desk->turn, choose_outcome(loop->actor), loop->events, desk) != HF_OK)
        die("cannot start to end a delivery");
}

static void tend(struct loop *loop, struct desk *desk)
{
    bool due = now() >= desk->due || loop->actor->stopping;
    if (desk->state == IDLE && due && may_start(loop->actor)) {
        start_take(loop, desk);
    } else if (desk->state == TAKING && due && !desk->cancelled) {
        desk->due = INT64_MAX;
        desk->cancelled = hf_request_cancel(desk->request) == HF_OK;
    } else if (desk->state == WORKING && (!check(&desk->turn) || due)) {
        start_ending(loop, desk);
    }
}

static void handle(struct loop *loop, const hf_event *event)
{
    struct desk *desk = event->tag;
    if (event->kind == HF_EVENT_TASK_ADDED) {
        note_added(event->tag, event);
        loop->adding--;
    } else if (event->kind == HF_EVENT_LOST) {
        note_event(&desk->turn, "lost-event", event, now(), hf_token(event->hold));
    } else if (event->kind == HF_EVENT_TASK && desk->state == TAKING) {
        note_take(&desk->turn, desk->cancelled ? "take-cancelled" : "take-start", event->status,
                  event->task, event, desk->started, desk->wait_ms);
        desk->state = event->status == HF_OK ? WORKING : IDLE;
        desk->due = now() + roll(loop->actor, event->status == HF_OK ? 150 : 400) * MS;
    } else if (event->kind == HF_EVENT_UNLOCK && desk->state == ENDING) {
        note_event(&desk->turn, "unlock", event, desk->started, 0);
        desk->state = IDLE;
    } else {
        note_event(&desk->turn, "stray-event", event, now(), event->kind);
    }
}

static bool is_idle(const struct loop *loop)
{
    return loop->adding == 0 && loop->desks[0].state == IDLE && loop->desks[1].state == IDLE;
}

void *task_loop(void *arg)
{
    struct actor *actor = arg;
    struct loop loop = {.actor = actor,
                        .desks = {{.turn = {.client = actor->client, .thread = actor->number + 1},
                                   .queue = STEADY_QUEUE},
                                  {.turn = {.client = actor->client, .thread = actor->number + 2},
                                   .queue = FRAIL_QUEUE}}};
    if (hf_events_new(actor->client, &loop.events) != HF_OK)
        die("hf_events_new");
    while (!actor->stopping || !is_idle(&loop)) {
        if (loop.adding == 0 && now() >= loop.burst_at && may_start(actor))
            start_burst(&loop);
        for (size_t i = 0; i < DESKS; i++)
            tend(&loop, &loop.desks[i]);
        poll(&(struct pollfd){.fd = hf_events_fd(loop.events), .events = POLLIN}, 1, TICK_MS);
        for (const hf_event *event; (event = hf_events_next(loop.events));)
            handle(&loop, event);
    }
    hf_events_free(loop.events);
    return NULL;
}
