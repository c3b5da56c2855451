#include "store/network.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "store/listener.h"

enum fault {
    NO_FAULT,
    LOSE_REQUEST,
    LOSE_REPLY,
    DROP_BEFORE, /* the connection breaks, so the caller hears at once */
    DROP_AFTER,
    DELAY_REQUEST,
    DELAY_REPLY,
    REPEAT_REQUEST,
    FAULT_KINDS
};

struct message {
    struct timer timer;
    struct client *client;
    enum fault fault;
    int64_t delay;
    int64_t deadline;
    int fd;     /* that its caller waits on; -1 once that has left */
    bool blind; /* made before the client could tell the shards apart */
    bool replied;
    bool complete; /* no shard was silent */
    size_t count;
    struct operation operations[];
};

static int64_t latency(void)
{
    return between(world.latency / 4, world.latency);
}

static void describe(const char *what, const struct client *client,
                     const struct operation *operation)
{
    static const char *const kinds[] = {"claim", "release", "keep",      "renew",
                                        "amend", "break",   "break now", "ping"};
    const struct hfi_answer *answer = &operation->answer;
    char result[128] = "";
    if (operation->done)
        snprintf(result, sizeof result, ": %s%s%s, token %ld, lease %ld, retry %ld",
                 hf_status_text(operation->status), operation->look_again ? ", look again" : "",
                 operation->renewal > HFI_RENEWAL_EXTENDED ? ", gone or broken" : "", answer->token,
                 answer->lease_ms, answer->retry_ms);
    trace("%s c%u %s %s #%u%s%s", what, client->index, kinds[operation->kind],
          operation->name->text, operation->claim ? operation->claim->number : 0,
          operation->kind == DO_CLAIM && !operation->ask.queue ? " (try)" : "", result);
}

static bool cut_off(const struct client *client, const struct operation *operation)
{
    return run.now < client->trouble[operation->name->shard].outage_until;
}

static void note_trouble_for(const struct message *message, int64_t until)
{
    for (size_t i = 0; i < message->count; i++)
        note_trouble(message->client, message->operations[i].name->shard, until);
}

static void reply_arrives(struct timer *timer)
{
    struct message *message = OWNER(timer, struct message, timer);
    bool dropped = message->fault == DROP_BEFORE || message->fault == DROP_AFTER;
    message->replied = !dropped;
    if (message->fd >= 0 && (dropped || message->complete))
        descriptor_set(message->client->process, message->fd, 0);
}

static void request_arrives(struct timer *timer)
{
    struct message *message = OWNER(timer, struct message, timer);
    struct client *client = message->client;
    if (world.session_ms && run.now >= client->trouble[0].outage_until)
        server_hear(client);
    message->complete = true;
    for (size_t i = 0; i < message->count && message->fault != DROP_BEFORE; i++) {
        struct operation *operation = &message->operations[i];
        if (cut_off(client, operation)) {
            message->complete = false;
            note_trouble(client, operation->name->shard, message->deadline);
            if (message->blind)
                note_trouble_for(message, message->deadline);
            continue;
        }
        server_apply(operation);
        if (run.tracing)
            describe("store:", client, operation);
    }
    if (message->fault == DELAY_REPLY)
        note_trouble_for(message, run.now + message->delay);
    timer->fire = reply_arrives;
    if (message->fault != LOSE_REPLY)
        timer_set(timer,
                  run.now + latency() + (message->fault == DELAY_REPLY ? message->delay : 0));
}

static struct message *message_new(struct client *client, const struct operation *operations,
                                   size_t count)
{
    struct message *message = record_new(sizeof *message + count * sizeof *operations);
    message->timer.fire = request_arrives;
    message->client = client;
    message->fd = -1;
    message->count = count;
    memcpy(message->operations, operations, count * sizeof *operations);
    return message;
}

/* A session keeps a client's requests in order. */
static void send_message(struct message *message, int64_t delay)
{
    struct client *client = message->client;
    int64_t arrival = run.now + latency() + delay;
    if (world.session_ms)
        arrival = client->last_arrival = most(arrival, client->last_arrival + 1);
    timer_set(&message->timer, arrival);
}

/* A renewal, or the resend of a claim that is known to wait. */
static bool is_upkeep(const struct message *message)
{
    for (size_t i = 0; i < message->count; i++) {
        const struct operation *operation = &message->operations[i];
        if (operation->kind != DO_RENEW && operation->kind != DO_KEEP_WAITING &&
            !(operation->kind == DO_CLAIM && operation->claim->told_queued))
            return false;
    }
    return true;
}

static void choose_fault(struct message *message)
{
    static const struct {
        enum count count;
        const char *text;
    } faults[] = {[LOSE_REQUEST] = {COUNT_LOST_REQUESTS, "the request is lost"},
                  [LOSE_REPLY] = {COUNT_LOST_REPLIES, "the reply will be lost"},
                  [DROP_BEFORE] = {COUNT_DROPPED_CONNECTIONS, "the connection drops first"},
                  [DROP_AFTER] = {COUNT_DROPPED_CONNECTIONS, "the connection will drop"},
                  [DELAY_REQUEST] = {COUNT_LATE_MESSAGES, "the request is late"},
                  [DELAY_REPLY] = {COUNT_LATE_MESSAGES, "the reply will be late"},
                  [REPEAT_REQUEST] = {COUNT_REPEATED_REQUESTS, "the request will be repeated"}};
    struct client *client = message->client;
    if (run.now >= world.calm_from || !one_in(world.message_odds) ||
        (world.one_mishap_each && (client->mishaps || !is_upkeep(message))))
        return;
    bool may_repeat = !world.session_ms && message->operations[0].kind < DO_BREAK;
    unsigned kinds = world.one_mishap_each ? DROP_AFTER : may_repeat ? REPEAT_REQUEST : DELAY_REPLY;
    enum fault fault = message->fault = 1 + below(kinds);
    count_fault(faults[fault].count);
    TRACE("fault: %s", faults[fault].text);
    if (client->mishaps++ == 0) {
        client->first_mishap = run.now;
        client->first_was_slight = fault <= DROP_AFTER && is_upkeep(message);
    }

    int64_t until = fault <= LOSE_REPLY ? message->deadline : run.now;
    if (fault >= DELAY_REQUEST) {
        message->delay = spread(2 * MS, 6 * SECOND);
        until = run.now + message->delay;
    }
    note_trouble_for(message, until);
    if (fault == DROP_BEFORE || fault == DROP_AFTER)
        listener_reconnect(client, run.now + 4 * world.latency);
}

static bool refused(const struct client *client, const struct operation *operations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cut_off(client, &operations[i]) ||
            client->trouble[operations[i].name->shard].outage_is_silent)
            return false;
    return true;
}

hf_status network_call(struct client *client, struct operation *operations, size_t size,
                       const struct hfi_call *call, bool *unsent)
{
    REQUIRE(!self->must_not_wait, "events", "a call of <holdfast/async.h> used the network");
    REQUIRE(!self->mutexes, "store.h", "the core called the store with a mutex locked");
    REQUIRE(client->close_returned == NEVER, "store.h", "the core called a store that is closed");
    for (size_t i = 0; i < size && run.tracing; i++)
        describe(size > 1 ? "sends together" : "sends", client, &operations[i]);
    count(COUNT_MESSAGES);
    int64_t sent = run.now;
    hf_status status = hfi_call_check(call);
    if (status == HF_OK && refused(client, operations, size)) {
        sleep_for(latency());
        status = hfi_fail(HF_UNAVAILABLE, "connection refused");
    }
    *unsent = status != HF_OK;
    if (*unsent)
        return status;

    struct message *message = message_new(client, operations, size);
    message->deadline = true_time(client->process, call->deadline);
    REQUIRE(call->deadline <= local_time(client->process, run.now) + client->timeout_ms * MS,
            "store.h", "a request may take longer than timeout=");
    message->blind = client->reached > sent - 2 * MS;
    message->fd = descriptor_new();
    choose_fault(message);
    if (message->fault != LOSE_REQUEST)
        send_message(message, message->fault == DELAY_REQUEST ? message->delay : 0);
    if (message->fault == REPEAT_REQUEST)
        send_message(message_new(client, operations, size), message->delay);

    status = hfi_wait_fd(message->fd, POLLIN, call);
    descriptor_close(message->fd);
    message->fd = -1;
    /* A pause can make the wait for a reply that never comes outlast its deadline. */
    if (status == HF_UNAVAILABLE && client->process->disturbed_until > sent)
        note_trouble_for(message, run.now);
    if (message->replied)
        memcpy(operations, message->operations, size * sizeof *operations);
    else if (status == HF_OK)
        status = hfi_fail(HF_UNAVAILABLE, "connection reset");
    TRACE("reply: %s", status == HF_OK ? "ok" : hf_last_error());
    if (status == HF_OK) {
        client->reached = least(client->reached, stamp());
        hfi_reached(client->store);
    }
    return status;
}

void network_cut(struct client *client, unsigned shard, int64_t until, bool silent)
{
    TRACE("fault: c%u is cut off from shard %u until %.6f%s", client->index, shard, seconds(until),
          silent ? ", silently" : "");
    struct trouble *trouble = &client->trouble[shard];
    trouble->outage_until = most(trouble->outage_until, until);
    trouble->outage_is_silent = silent;
    client->mishaps++;
    note_trouble(client, shard, until);
    if (one_in(2))
        listener_reconnect(client, until);
}
