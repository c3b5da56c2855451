/* An event loop on <holdfast/async.h>. It reads events only when its descriptor is readable. */
#include <string.h>

#include "app/actors.h"
#include "app/request.h"
#include "check/excuse.h"
#include "check/hold.h"
#include "check/result.h"

enum { TASKS_MAX = 512 };

/* One lock, from its start to its last event. Its address is the tag. */
struct task {
    struct request *request;
    hf_request handle;
    int64_t due; /* to cancel it while it waits, or to look at it while it is held */
    int64_t unlock_at;
};

struct event_loop {
    struct loop base;
    struct client *client;
    struct name *own_name;
    unsigned tasks_left;
    unsigned task_count;
    struct task *tasks[TASKS_MAX];
};

static int64_t enter_call(void)
{
    self->must_not_wait = true;
    return stamp();
}

static void leave_call(const struct client *client, int64_t began)
{
    self->must_not_wait = false;
    REQUIRE(run.now < began + SLACK || paused_since(client, began), "events",
            "a call of <holdfast/async.h> took %.3f s", seconds(run.now - began));
}

static void start(struct event_loop *loop, struct name *name, bool just_try)
{
    struct client *client = loop->client;
    struct task *task = NEW(struct task);
    struct request *request = task->request = request_new(client, name, &loop->base);
    if (just_try)
        request->wait_ms = HF_TRY;
    arm_cancel(request);
    hf_lock_options options = request->options;
    if (options.owner == HF_OWNER_UNIQUE && one_in(2))
        options.owner = HF_OWNER_THREAD; /* which means the same here */
    char text[sizeof name->text];
    memcpy(text, name->text, sizeof text);

    check_lock_began(request);
    int64_t began = enter_call();
    hf_status status =
        hf_lock_start(loop->base.events, text, request->wait_ms, &options, task, &task->handle);
    leave_call(client, began);
    explicit_bzero(text, sizeof text);
    explicit_bzero(&options, sizeof options);
    request->accepted = stamp();
    if (status != HF_OK) {
        REQUIRE(status == HF_CANCELLED || is_shortage(client, status), "events",
                "r%u did not start: %s", request->id, hf_last_error());
        check_lock_ended(request, status, (hf_hold){0}, hf_last_error(), began);
        free_cancel(request);
        return;
    }
    task->due = !one_in(habits.cancel_odds) ? NEVER
                : one_in(2)                 ? run.now + between(0, 3 * world.latency)
                                            : run.now + spread(MS, 3 * SECOND);
    loop->tasks[loop->task_count++] = task;
}

static void cancel(struct task *task)
{
    struct request *request = task->request;
    task->due = NEVER;
    int64_t began = enter_call();
    request->cancelled = least(request->cancelled, began);
    hf_status status = hf_request_cancel(task->handle);
    leave_call(request->client, began);
    TRACE("r%u: hf_request_cancel: %s", request->id, hf_status_text(status));
    REQUIRE(status == HF_NOT_FOUND || (status == HF_OK && request->ended == NEVER), "events",
            "the cancel of r%u says \"%s\"", request->id, hf_status_text(status));
    request->cancel_won |= status == HF_OK;
    request->result_exists = least(request->result_exists, stamp());
}

static void unlock(struct event_loop *loop, struct task *task)
{
    struct request *request = task->request;
    task->due = NEVER;
    if (request->unlock_began != NEVER)
        return;
    /* A blocking unlock has no tag to say which level of an owner key it ends. */
    if (request->options.owner == HF_OWNER_UNIQUE && one_in(8)) {
        loop->base.away_until = NEVER;
        unlock_blocking(request);
        loop->base.away_until = run.now;
        return;
    }
    check_unlock_began(request);
    int64_t began = enter_call();
    hf_status status;
    do
        status = hf_unlock_start(loop->base.events, request->hold, task);
    while (is_shortage(loop->client, status));
    leave_call(loop->client, began);
    REQUIRE(status == HF_OK, "events", "the unlock of r%u did not start: %s", request->id,
            hf_last_error());
    check_unlock_returned(request);
    request->awaits_unlock_event = true;
    if (request->name->is_private && !one_in(3) && loop->task_count < TASKS_MAX) {
        count(COUNT_TRIES_AFTER_UNLOCK);
        start(loop, request->name, true);
    }
}

static void look_at_hold(struct event_loop *loop, struct task *task)
{
    bool held = check_hold(task->request);
    if (run.now >= task->unlock_at || (!held && one_in(2)))
        unlock(loop, task);
    else
        task->due = least(task->unlock_at, run.now + spread(100 * MS, 3 * SECOND));
}

/* These race with a re-entry, or with a cohort's next grant. */
static void cancel_rivals(struct event_loop *loop, const struct request *granted)
{
    for (unsigned i = 0; i < loop->task_count; i++)
        if (loop->tasks[i]->request->name == granted->name &&
            loop->tasks[i]->request->ended == NEVER)
            cancel(loop->tasks[i]);
}

static void handle(struct event_loop *loop, const hf_event *event, int64_t asked)
{
    struct task *task = event->tag;
    struct request *request = task->request;
    REQUIRE(request->loop == &loop->base, "events", "r%u got an event on another loop",
            request->id);
    if (event->kind == HF_EVENT_LOCK) {
        check_lock_ended(request, event->status, event->hold, event->message, asked);
        REQUIRE(event->status != HF_OK || !*event->message, "events", "a grant has a message");
        free_cancel(request);
        if (one_in(16))
            cancel(task);
        if (event->status == HF_OK && one_in(2 * habits.cancel_odds))
            cancel_rivals(loop, request);
        task->unlock_at = run.now + time_to_hold(request);
        task->due = event->status == HF_OK ? run.now : NEVER;
        return;
    }
    REQUIRE(request->row && hf_token(event->hold) == hf_token(request->hold), "events",
            "r%u got an event for a hold that it was not granted", request->id);
    if (event->kind == HF_EVENT_UNLOCK) {
        REQUIRE(request->awaits_unlock_event, "events", "r%u got a needless HF_EVENT_UNLOCK",
                request->id);
        request->awaits_unlock_event = false;
        check_unlock_result(request, event->status);
        return;
    }
    REQUIRE(event->kind == HF_EVENT_LOST && event->status == HF_LOST && !request->lost_event &&
                request->unlock_returned > asked,
            "events", "r%u got HF_EVENT_LOST twice, or after its unlock", request->id);
    count(COUNT_LOSS_EVENTS);
    request->lost_event = true;
    check_loss(request);
    if (one_in(2))
        unlock(loop, task);
}

/* Now and then it stops early, since the descriptor must then stay readable. */
static void read_events(struct event_loop *loop)
{
    const hf_event *event;
    do {
        int64_t began = enter_call();
        loop->base.reading = true;
        event = hf_events_next(loop->base.events);
        loop->base.reading = false;
        leave_call(loop->client, began);
        if (event)
            handle(loop, event, began);
        for (unsigned i = 0; i < loop->task_count && !event; i++)
            check_no_event_due(loop->tasks[i]->request, began);
    } while (event && !one_in(8));
}

static bool is_finished(const struct request *request)
{
    return request->ended != NEVER && !request->awaits_unlock_event &&
           (!request->row || request->unlock_began != NEVER);
}

/* Returns when the next task is due. */
static int64_t run_due_tasks(struct event_loop *loop)
{
    int64_t next = NEVER;
    for (unsigned i = 0; i < loop->task_count;) {
        struct task *task = loop->tasks[i];
        if (task->due <= run.now && task->request->ended == NEVER)
            cancel(task);
        else if (task->due <= run.now && !is_finished(task->request))
            look_at_hold(loop, task);
        if (is_finished(task->request)) {
            loop->tasks[i] = loop->tasks[--loop->task_count];
        } else {
            next = least(next, task->due);
            i++;
        }
    }
    return next;
}

static void start_burst(struct event_loop *loop)
{
    int64_t began = run.now;
    for (unsigned left = 1 + below(habits.burst);
         left > 0 && loop->tasks_left > 0 && loop->task_count < TASKS_MAX; left--) {
        loop->tasks_left--;
        bool own = !loop->client->names[loop->own_name->index].wanted && one_in(4);
        start(loop, own ? loop->own_name : any_common_name(), false);
    }
    if (run.now > began + SLACK / 2) /* hundreds of starts, with no event read meanwhile */
        loop->base.away_until = run.now;
}

/* Leaves the descriptor unwatched for a while, so that grants wait to be read. */
static void be_distracted(struct event_loop *loop)
{
    loop->base.away_until = NEVER;
    struct request *request = request_new(loop->client, any_common_name(), NULL);
    request->wait_ms = least(request->wait_ms, 300);
    if (one_in(2))
        sleep_for(spread(MS, 3 * SECOND));
    else if (lock_blocking(request))
        unlock_blocking(request);
    loop->base.away_until = run.now;
}

void free_loop(struct client *client, struct loop *base)
{
    struct event_loop *loop = (struct event_loop *)base;
    hf_events *events = base->events;
    base->events = NULL;
    base->away_until = NEVER;
    TRACE("hf_events_free");
    for (unsigned i = 0; i < loop->task_count; i++)
        loop->tasks[i]->request->cancelled = least(loop->tasks[i]->request->cancelled, run.now);
    int64_t began = enter_call();
    hf_events_free(events);
    leave_call(client, began);
    for (unsigned i = 0; i < loop->task_count; i++) {
        struct request *request = loop->tasks[i]->request;
        if (request->ended == NEVER) {
            count(COUNT_DROPPED_REQUESTS);
            check_lock_dropped(request);
            free_cancel(request);
        }
    }
}

/* The last thread of a client may leave its holds, and its events too, to hf_close(). */
static void finish(struct event_loop *loop)
{
    struct client *client = loop->client;
    bool leaves_holds = client->actors == 1 && one_in(2);
    if (leaves_holds && one_in(2)) {
        loop->base.away_until = NEVER;
        client->loop_to_free = &loop->base;
        return;
    }
    free_loop(client, &loop->base);
    for (unsigned i = 0; i < loop->task_count && !leaves_holds; i++)
        if (loop->tasks[i]->request->row && loop->tasks[i]->request->unlock_began == NEVER) {
            check_hold(loop->tasks[i]->request);
            unlock_blocking(loop->tasks[i]->request);
        }
}

void act_as_loop(struct client *client)
{
    struct event_loop *loop = NEW(struct event_loop);
    loop->client = client;
    hf_status status = hf_events_new(client->hf, &loop->base.events);
    if ((status == HF_CANCELLED && client->shutdown_began != NEVER) || is_shortage(client, status))
        return;
    REQUIRE(status == HF_OK, "events", "%s", hf_last_error());
    loop->base.fd = hf_events_fd(loop->base.events);
    loop->own_name = name_new();
    loop->own_name->is_private = true;
    loop->tasks_left = habits.burst + below(2 * habits.locks_each);

    int64_t next_burst = run.now + time_to_think();
    int64_t quit_at = one_in(habits.exit_odds / 4) ? next_burst + spread(MS, 4 * SECOND) : NEVER;
    for (;;) {
        if (run.now >= next_burst) {
            start_burst(loop);
            if (one_in(12))
                be_distracted(loop);
            next_burst = loop->tasks_left ? run.now + time_to_think() : NEVER;
        }
        int64_t next = least(run_due_tasks(loop), least(next_burst, quit_at));
        if (run.now >= quit_at || (!loop->task_count && !loop->tasks_left))
            break;
        if (descriptor_wait(loop->base.fd, next))
            read_events(loop);
    }
    finish(loop);
}
