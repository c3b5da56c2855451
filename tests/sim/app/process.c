#include "app/process.h"

#include <stdio.h>

#include "app/actors.h"
#include "app/request.h"
#include "check/excuse.h"
#include "check/hold.h"
#include "check/traffic.h"

static void on_activity(const hf_activity *activity, void *arg)
{
    struct client *client = arg;
    name_find(activity->name);
    client->activity[activity->kind]++;
    REQUIRE(client->activity[activity->kind] <= client->activity[HF_ACTIVITY_GRANT] ||
                client->process->ran_short,
            "monitoring", "on_activity heard of more releases or losses than grants");
}

static void on_log(hf_log_level level, const char *message, void *arg)
{
    (void)level, (void)arg;
    TRACE("log: %s", message);
}

static struct client *open_client(void)
{
    struct client *client = NEW(struct client);
    client->index = world.client_count;
    client->process = self->process;
    client->lease_ms = PICK(500, 1000, 1000, 2000, 3000, 6000, 30000);
    client->timeout_ms = PICK(300, 1000, 5000, 5000);
    client->shutdown_began = client->shutdown_returned = NEVER;
    client->close_began = client->close_returned = client->reached = NEVER;
    client->has_callbacks = habits.callback_odds;
    world.clients[world.client_count++] = client;
    count(COUNT_CLIENTS);

    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.log = one_in(8) ? on_log : NULL;
    options.on_activity = one_in(6) ? on_activity : NULL;
    options.on_activity_arg = client;
    char url[96];
    snprintf(url, sizeof url, "sim://store?client=%u&lease=%ldms&timeout=%ldms", client->index,
             client->lease_ms, client->timeout_ms);
    TRACE("hf_open %s, drift %ld ppm", url, self->process->drift_ppm);
    hf_status status;
    do
        status = hf_open_with(url, &options, &client->hf);
    while (is_shortage(client, status));
    REQUIRE(status == HF_OK, "P8", "%s", hf_last_error());
    block_keep(client->hf); /* the library keeps a closed client for the next hf_open() */
    return client;
}

static void wait_for_actors(struct client *client, int64_t until)
{
    while (client->actors && run.now < until)
        wait_on(&client->actors, until);
}

static void shut_down(struct client *client)
{
    TRACE("hf_shutdown");
    count(COUNT_SHUTDOWNS);
    client->shutdown_began = stamp();
    hf_shutdown(client->hf);
    client->shutdown_returned = stamp();
}

/* Calls `act`, which may be NULL, for each hold that is not unlocked, and counts them. */
static unsigned for_each_hold(const struct client *client, void (*act)(struct request *request))
{
    unsigned holds = 0;
    for (unsigned i = 0; i < world.name_count; i++) {
        for (struct request *request = world.names[i]->requests; request;
             request = request->previous) {
            if (request->client == client && request->row && request->unlock_began == NEVER) {
                holds++;
                if (act)
                    act(request);
            }
        }
    }
    return holds;
}

/* Any thread may unlock the hold of one that has exited, once it is lost. */
static void inherit(struct request *request)
{
    if (request->thread_exited != NEVER && one_in(2)) {
        while (check_hold(request))
            sleep_for(most(request->valid_until - run.now, 0) + 2 * MS);
        unlock_blocking(request);
    }
}

static void check_idle(struct client *client)
{
    int64_t settled = run.now;
    while (run.now < settled + 6 * SECOND) {
        sleep_for(settled + 6 * SECOND - run.now);
        settled = most(settled, most(world.calm_from, client->process->disturbed_until));
        settled = most(settled, client->troubled_until);
    }
    if (world.session_ms) /* any other store lets litter expire */
        check_no_litter(client);
    hf_client_info info = HF_CLIENT_INFO_INIT;
    REQUIRE(hf_info(client->hf, &info) == HF_OK && !info.holds && !info.waiters, "monitoring",
            "an idle client counts %lu holds and %lu waiters", info.holds, info.waiters);
}

static void leave_to_close(struct request *request)
{
    count(COUNT_HOLDS_AT_CLOSE);
    check_unlock_began(request);
}

static void close_client(struct client *client)
{
    for_each_hold(client, leave_to_close);
    TRACE("hf_close");
    client->close_began = stamp();
    hf_close(client->hf);
    client->close_returned = stamp();
    TRACE("closed");
    REQUIRE(run.now < client->close_began + 3 * at_most(client->timeout_ms) + SECOND ||
                paused_since(client, client->close_began),
            "P5", "hf_close took %.3f s", seconds(run.now - client->close_began));
    REQUIRE(client->activity[HF_ACTIVITY_GRANT] == client->activity[HF_ACTIVITY_RELEASE] ||
                client->process->ran_short,
            "monitoring", "on_activity heard of a grant and not of its release");
    if (client->loop_to_free)
        free_loop(client, client->loop_to_free);
}

static void close_on_loss(hf_hold hold, void *arg)
{
    (void)hold;
    struct request *request = arg;
    check_callback(request);
    while (request->ended == NEVER) /* hf_close() must not race with hf_lock() */
        sleep_for(MS);
    count(COUNT_CLOSES_IN_CALLBACKS);
    close_client(request->client);
    wake(self->process, request);
}

/* False if the client is still open. */
static bool close_from_callback(struct client *client)
{
    struct request *request = request_new(client, any_common_name(), NULL);
    request->wait_ms = HF_TRY;
    request->lease_ms = request->options.max_hold_ms = HF_LEASE_MIN_MS;
    request->options.owner = HF_OWNER_UNIQUE;
    request->options.on_lost = close_on_loss;
    request->options.on_lost_arg = request;
    if (!lock_blocking(request))
        return false;
    while (client->close_returned == NEVER)
        wait_on(request, NEVER);
    return true;
}

static void use_client(void)
{
    struct client *client = open_client();
    if (one_in(2))
        hf_ping(client->hf);
    unsigned loops = PICK(0, 0, 1, 1, 1, 2);
    unsigned threads = loops ? PICK(0, 0, 1, 2, 3) : PICK(1, 1, 2, 3, 5);
    for (unsigned i = 0; i < loops + threads; i++)
        start_actor(client, i < loops ? "loop" : "app", i < loops ? act_as_loop : act_blocking);
    if (one_in(habits.shutdown_odds)) {
        wait_for_actors(client, run.now + spread(MS, 5 * SECOND));
        shut_down(client);
    }
    wait_for_actors(client, NEVER);

    if (!client->loop_to_free) {
        for_each_hold(client, inherit);
        if (!for_each_hold(client, NULL) && one_in(2))
            check_idle(client);
        if (one_in(16) && close_from_callback(client))
            return;
    }
    close_client(client);
}

static void *application_main(void *delay)
{
    sleep_for(*(int64_t *)delay);
    use_client();
    if (one_in(8))
        use_client();
    return NULL;
}

struct process *application_start(int64_t delay)
{
    struct process *process = process_new();
    int64_t *arg = NEW(int64_t);
    *arg = delay;
    thread_new(process, "main", application_main, arg);
    return process;
}

void application_check_leaks(const struct process *process)
{
    if (process->crashed)
        return;
    REQUIRE(!process->descriptors, "leak", "p%u left %u descriptors open", process->id,
            process->descriptors);
    REQUIRE(!process->unjoined, "leak", "p%u left %u threads neither joined nor detached",
            process->id, process->unjoined);
    memory_check_leaks(process);
}
