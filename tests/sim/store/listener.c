#include "store/listener.h"

#include <utlist.h>

#include "store/server.h"

struct notice {
    struct timer timer;
    struct notice *next;
    struct client *client;
    const struct claim *claim; /* NULL for a new connection */
    int64_t token;
};

struct listener {
    struct thread *thread;
    struct notice *arrived;
    bool stopping;
};

static void pass_on(struct hfi_store *store, const struct notice *notice)
{
    if (!notice->claim) {
        TRACE("reconnected");
        hfi_reconnected(store);
        hfi_wake_name(store, NULL);
        return;
    }
    TRACE("wake-up for %s, token %ld", notice->claim->name->text, notice->token);
    if (!notice->token && one_in(4))
        hfi_wake_name(store, notice->claim->name->text);
    else
        hfi_wake(store, notice->claim->id, notice->token);
}

static void *listen_for_notices(void *arg)
{
    struct client *client = arg;
    struct listener *listener = client->listener;
    int64_t heartbeat = world.session_ms ? 0 : NEVER;
    while (!listener->stopping) {
        struct notice *notice = listener->arrived;
        if (run.now >= heartbeat) {
            if (run.now >= client->trouble[0].outage_until)
                server_hear(client);
            heartbeat = run.now + world.session_ms * MS / 3;
        } else if (notice) {
            listener->arrived = notice->next;
            pass_on(client->store, notice);
        } else {
            wait_on(listener, heartbeat);
        }
    }
    return NULL;
}

void listener_start(struct client *client)
{
    struct listener *listener = client->listener = NEW(struct listener);
    listener->thread = thread_new(client->process, "store", listen_for_notices, client);
    listener->thread->of_library = true;
}

void listener_stop(struct client *client)
{
    client->listener->stopping = true;
    wake(client->process, client->listener);
    thread_join(client->listener->thread);
}

static void arrive(struct timer *timer)
{
    struct notice *notice = OWNER(timer, struct notice, timer);
    struct client *client = notice->client;
    if (!client->listener ||
        (notice->claim && run.now < client->trouble[notice->claim->name->shard].outage_until))
        return;
    LL_APPEND(client->listener->arrived, notice);
    wake(client->process, client->listener);
}

static void post(struct client *client, const struct claim *claim, int64_t token, int64_t when)
{
    struct notice *notice = NEW(struct notice);
    *notice = (struct notice){{.fire = arrive}, NULL, client, claim, token};
    timer_set(&notice->timer, when);
}

void listener_send_wake(const struct claim *claim, int64_t token)
{
    bool faulty = run.now < world.calm_from && one_in(world.wake_odds);
    if (faulty)
        count_fault(COUNT_BAD_WAKES);
    if (!faulty || one_in(3))
        post(claim->client, claim, token, run.now + between(world.latency / 4, world.latency));
    if (faulty && one_in(2))
        post(claim->client, claim, token, run.now + spread(10 * MS, 8 * SECOND));
}

void listener_reconnect(struct client *client, int64_t when)
{
    post(client, NULL, 0, when);
}
