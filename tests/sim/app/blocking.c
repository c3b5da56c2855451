/* A thread that uses the blocking API. It takes names in rising order, so it cannot deadlock. */
#include "app/actors.h"
#include "app/amend.h"
#include "app/request.h"
#include "check/excuse.h"
#include "check/hold.h"
#include "check/result.h"

static void *unlock_as_stranger(void *arg)
{
    const struct request *request = arg;
    REQUIRE(hf_unlock(request->hold) == HF_NOT_OWNER, "P4", "another thread unlocked r%u",
            request->id);
    return NULL;
}

static void *unlock_as_heir(void *arg)
{
    unlock_blocking(arg);
    return NULL;
}

static void work(struct request *request)
{
    int64_t until = run.now + time_to_hold(request);
    if (!request->options.on_lost && one_in(3))
        request->lost_fd = hf_lost_fd(request->hold);
    if (one_in(habits.amend_odds))
        amend_hold(request);
    while (check_hold(request) && run.now < until) {
        if (one_in(4 * habits.amend_odds))
            amend_hold(request);
        if (one_in(12))
            hf_renew(request->hold);
        int64_t next = least(until, run.now + spread(50 * MS, 2 * SECOND));
        if (request->lost_fd >= 0)
            descriptor_wait(request->lost_fd, next);
        else
            wait_on(NULL, next);
    }
    /* A holder may be slow to stop. */
    if (one_in(4))
        wait_on(NULL, until);
}

static void unlock(struct request *request)
{
    bool is_threads = request->options.owner == HF_OWNER_THREAD;
    if (one_in(16))
        thread_join(thread_new(self->process, "other",
                               is_threads ? unlock_as_stranger : unlock_as_heir, request));
    unlock_blocking(request);
}

/* Takes the same name again, or a later one. */
static void nest(const struct request *outer)
{
    struct name *name = one_in(2) ? outer->name : any_common_name();
    if (name->index < outer->name->index ||
        (name == outer->name && outer->options.owner == HF_OWNER_UNIQUE))
        return;
    struct request *inner = request_new(outer->client, name, NULL);
    inner->options.owner = outer->options.owner;
    if (lock_blocking(inner)) {
        work(inner);
        unlock(inner);
    }
}

static void lock_two(struct client *client, struct name *first, struct name *second)
{
    struct request *requests[2] = {request_new(client, first, NULL),
                                   request_new(client, second, NULL)};
    requests[0]->options.on_lost = NULL;
    requests[1]->options = requests[0]->options;
    requests[1]->wait_ms = requests[0]->wait_ms;
    requests[1]->lease_ms = requests[0]->lease_ms;
    for (size_t i = 0; i < 2; i++) {
        requests[i]->part_of_all = true;
        check_lock_began(requests[i]);
    }
    hf_hold holds[2];
    hf_status status = hf_lock_all(client->hf, (const char *[]){first->text, second->text}, 2,
                                   requests[0]->wait_ms, &requests[0]->options, holds);
    TRACE("hf_lock_all: %s", hf_status_text(status));
    for (size_t i = 0; i < 2; i++)
        if (status == HF_OK)
            check_lock_ended(requests[i], status, holds[i], "", requests[i]->started);
        else
            check_lock_dropped(requests[i]);
    for (size_t i = 0; i < 2 && status == HF_OK; i++) {
        work(requests[i]);
        unlock(requests[i]);
    }
}

static void break_one(struct client *client)
{
    const struct name *name = any_common_name();
    int64_t token = name->queue && one_in(2) ? name->queue->token : 0;
    hf_break(client->hf, name->text, token,
             (token ? 0 : HF_BREAK_ALL) | (one_in(2) ? HF_BREAK_NOW : 0));
}

void act_blocking(struct client *client)
{
    for (unsigned left = 1 + below(habits.locks_each); left > 0; left--) {
        sleep_for(time_to_think());
        if (one_in(habits.break_odds))
            break_one(client);
        struct name *name = any_common_name();
        struct name *second = any_common_name();
        if (second != name && one_in(12)) {
            lock_two(client, name, second);
            continue;
        }
        struct request *request = request_new(client, name, NULL);
        if (!lock_blocking(request))
            continue;
        if (one_in(5))
            nest(request);
        work(request);
        if (request->options.owner == HF_OWNER_THREAD && one_in(habits.exit_odds)) {
            TRACE("r%u: its thread exits", request->id);
            count(COUNT_THREAD_EXITS);
            request->thread_exited = stamp();
            return;
        }
        unlock(request);
    }
}
