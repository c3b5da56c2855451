#include "app/request.h"

#include "check/hold.h"
#include "check/result.h"

struct habits habits;

struct name *any_common_name(void)
{
    return world.names[below(world.common_names)];
}

static void on_lost(hf_hold hold, void *arg)
{
    struct request *request = arg;
    check_callback(request);
    REQUIRE(!request->row || hf_token(hold) == hf_token(request->hold), "P2",
            "the on_lost of r%u was given another hold", request->id);
    if (request->row && request->options.owner == HF_OWNER_UNIQUE && one_in(2))
        unlock_blocking(request);
}

static void choose_options(struct request *request)
{
    hf_lock_options *options = &request->options;
    *options = (hf_lock_options)HF_LOCK_OPTIONS_INIT;
    if (below(100) < request->name->shared_percent) {
        options->mode = HF_SHARED;
        options->limit = request->name->limit + one_in(40);
    }
    if (one_in(habits.key_odds) && !request->name->is_private)
        options->owner = 1 + below(2);
    else if (request->loop || one_in(3))
        options->owner = HF_OWNER_UNIQUE;
    if (one_in(habits.alike ? 64 : 8))
        options->lease_ms = PICK(500, 1000, 3000, 10000);
    request->lease_ms = options->lease_ms ? options->lease_ms : request->client->lease_ms;
    if (one_in(habits.max_hold_odds)) {
        options->max_hold_ms = between(500, 3000);
        request->lease_ms = least(request->lease_ms, options->max_hold_ms);
    }
    if (one_in(habits.callback_odds)) {
        options->on_lost = on_lost;
        options->on_lost_arg = request;
    }
    if (one_in(habits.alike ? 64 : 16))
        options->label = "other";
}

struct request *request_new(struct client *client, struct name *name, struct loop *loop)
{
    struct request *request = NEW(struct request);
    *request = (struct request){.id = world.request_count++,
                                .client = client,
                                .name = name,
                                .thread = self,
                                .loop = loop,
                                .accepted = NEVER,
                                .cancelled = NEVER,
                                .result_exists = NEVER,
                                .ended = NEVER,
                                .status = HF_CANCELLED,
                                .lost_fd = -1,
                                .seen_lost = NEVER,
                                .called_back = NEVER,
                                .thread_exited = NEVER,
                                .unlock_began = NEVER,
                                .unlock_returned = NEVER};
    choose_options(request);
    request->wait_ms = one_in(5) ? HF_TRY : one_in(3) ? HF_FOREVER : spread(1, 8000);
    return request;
}

int64_t time_to_hold(const struct request *request)
{
    if (one_in(habits.long_hold_odds))
        return one_in(4) ? spread(50 * MS, 7 * SECOND)
                         : between(0, least(3 * request->lease_ms * MS / 2, 4 * SECOND));
    return one_in(3) ? 0 : spread(100 * US, habits.alike ? 3 * MS : 20 * MS);
}

int64_t time_to_think(void)
{
    return one_in(2) ? 0 : spread(100 * US, SECOND);
}

bool lock_blocking(struct request *request)
{
    arm_cancel(request);
    check_lock_began(request);
    hf_hold hold;
    hf_status status = hf_lock(request->client->hf, request->name->text, request->wait_ms,
                               &request->options, &hold);
    check_lock_ended(request, status, hold, hf_last_error(), request->started);
    free_cancel(request);
    return status == HF_OK;
}

void unlock_blocking(struct request *request)
{
    if (request->unlock_began != NEVER)
        return;
    check_unlock_began(request);
    hf_status status = hf_unlock(request->hold);
    check_unlock_returned(request);
    check_unlock_result(request, status);
    if (request->options.owner == HF_OWNER_UNIQUE && one_in(8))
        REQUIRE(hf_unlock(request->hold) == HF_NOT_OWNER, "P4", "r%u was unlocked twice",
                request->id);
}

static void *fire_cancel(void *arg)
{
    struct request *request = arg;
    if (request->options.cancel)
        wait_on(request, run.now + spread(10 * US, 3 * SECOND));
    if (request->options.cancel) {
        TRACE("r%u: hf_cancel_fire", request->id);
        request->cancelled = stamp();
        hf_cancel_fire(request->options.cancel);
    }
    return NULL;
}

void arm_cancel(struct request *request)
{
    if (!one_in(habits.cancel_odds * (request->loop ? 4 : 1)))
        return;
    if (hf_cancel_new(&request->options.cancel) == HF_OK)
        thread_new(self->process, "cancel", fire_cancel, request);
}

/* hf_cancel_fire() may still be running. */
void free_cancel(struct request *request)
{
    hf_cancel *cancel = request->options.cancel;
    if (!cancel)
        return;
    request->options.cancel = NULL;
    wake(self->process, request);
    hf_cancel_free(cancel);
}

struct actor {
    struct client *client;
    void (*act)(struct client *client);
};

static void *run_actor(void *arg)
{
    struct actor *actor = arg;
    actor->act(actor->client);
    actor->client->actors--;
    wake(self->process, &actor->client->actors);
    return NULL;
}

void start_actor(struct client *client, const char *role, void (*act)(struct client *client))
{
    struct actor *actor = NEW(struct actor);
    *actor = (struct actor){client, act};
    client->actors++;
    thread_new(client->process, role, run_actor, actor);
}
