#include "check/traffic.h"

#include "check/excuse.h"

/* Each of these may have been on its way, or may be sent again, when the need for it ended. */
static void check_still_wanted(const struct claim *claim, const char *what)
{
    const struct client *client = claim->client;
    int64_t since = client->names[claim->name->index].wanted_until;
    bool troubled = hindered_since(client, claim->name, since);
    REQUIRE(client->names[claim->name->index].wanted || paused_since(client, since) ||
                client->close_began != NEVER ||
                run.now < since + SLACK + (troubled ? at_most(client->timeout_ms) : 0),
            "P5", "c%u %s %s, which nobody there has wanted since %.6f", client->index, what,
            claim->name->text, seconds(since));
}

void check_claim_sent(const struct claim *claim, const struct hfi_ask *ask)
{
    REQUIRE(!claim->release_sent, "P5", "a claim on %s was sent after its own release",
            claim->name->text);
    REQUIRE(!claim->in_flight, "store.h", "a claim on %s is in two requests at once",
            claim->name->text);
    REQUIRE(ask->wait_lease_ms <= HFI_WAIT_LEASE_MS, "P6", "a dead waiter would block for %ld ms",
            ask->wait_lease_ms);
    REQUIRE(ask->tokens >= 1 && ask->tokens <= 64, "P6", "a cohort of %u", ask->tokens);
    check_still_wanted(claim, "claims");
}

void check_release_sent(const struct claim *claim)
{
    REQUIRE(!claim->in_flight, "P5", "a claim on %s was released while it was still in flight",
            claim->name->text);
}

void check_renewal_sent(struct claim *claim, int64_t lease_ms)
{
    const struct client *client = claim->client;
    check_still_wanted(claim, "renews");
    for (const struct request *request = claim->name->requests; request;
         request = request->previous) {
        if (!request->row || request->row->claim != claim)
            continue;
        int64_t exited = request->thread_exited;
        REQUIRE(exited > run.now - SLACK || hindered_since(client, claim->name, exited), "P4",
                "r%u is renewed, though its thread has exited", request->id);
        REQUIRE(lease_ms <= request->lease_ms || request->options.owner != HF_OWNER_UNIQUE ||
                    world.session_ms,
                "P6", "r%u is renewed for %ld ms, which is more than its lease", request->id,
                lease_ms);
    }
    if (run.now > claim->renewals_since + 250 * MS) {
        claim->renewals_since = run.now;
        claim->renewals = 0;
    }
    claim->renewals += self->of_library;
    REQUIRE(claim->renewals < 20 || hindered_since(client, claim->name, run.now), "spin",
            "the watchdog renewed %s %u times in 250 ms", claim->name->text, claim->renewals);
}

/* The descriptors must be readable even if every thread of the library is paused. */
static void check_warned(const struct request *request)
{
    const struct process *process = request->client->process;
    const struct loop *loop = request->loop;
    if (request->lost_fd >= 0) {
        count(COUNT_DEADLINE_CHECKS);
        REQUIRE(descriptor_readable(process, request->lost_fd), "P2",
                "the store has let r%u go, and its hf_lost_fd is not readable", request->id);
    }
    if (loop && loop->events && !loop->reading && !request->lost_event) {
        count(COUNT_DEADLINE_CHECKS);
        REQUIRE(descriptor_readable(process, loop->fd), "P2",
                "the store has let r%u go, and its hf_events_fd is not readable", request->id);
    }
}

static void check_expiry_has_cause(const struct row *row)
{
    const struct claim *claim = row->claim;
    const struct client *client = claim->client;
    if (row->stray || row->broken != NEVER || client->process->crashed)
        return;
    bool has_holder = false;
    for (const struct request *request = claim->name->requests; request;
         request = request->previous) {
        if (request->row == row && may_be_lost(request))
            return;
        has_holder |= request->row == row && request->unlock_began == NEVER;
        /* A grant that waits to be read may reach its longest hold. */
        if (request->client == client && request->options.max_hold_ms && !request->row &&
            request->ended > claim->first_sent && row->held)
            return;
    }
    /* hf_close() gives up after one failure, on whichever shard. */
    if (client->troubled_until > client->close_began - RECOVERY)
        return;
    bool waits =
        claim->told_queued && !claim->release_sent && client->names[claim->name->index].wanted;
    /* Half of a short waiting lease leaves no time to notice a lost request. */
    if (has_holder ? false
        : waits    ? badly_hindered_since(claim, claim->wait_lease_ms / 3)
                   : hindered_since(client, claim->name, claim->first_sent))
        return;
    fail(has_holder ? "P2"
         : waits    ? "P6"
                    : "P7",
         "c%u let %s on %s expire for no reason", client->index,
         has_holder ? "its hold"
         : waits    ? "its waiting claim"
                    : "a claim that it should release",
         claim->name->text);
}

void check_row_ended(const struct row *row)
{
    const struct claim *claim = row->claim;
    if (claim->client->process->crashed)
        return;
    for (const struct request *request = claim->name->requests; request;
         request = request->previous) {
        if (request->row != row || request->unlock_began != NEVER)
            continue;
        REQUIRE(request->valid_until <= run.now, "P4",
                "the claim under r%u was released while that hold was valid", request->id);
        check_warned(request);
    }
    if (!row->released)
        check_expiry_has_cause(row);
    else if (!claim->told_granted && row->used == NEVER && claim->client->shutdown_began == NEVER &&
             claim->client->close_began == NEVER)
        check_turn_noticed(row);
}

void check_turn_noticed(const struct row *row)
{
    const struct claim *claim = row->claim;
    if (row->stray || row->turn_came > run.now - at_most(1000) - 2 * SLACK ||
        hindered_since(claim->client, claim->name, claim->first_sent))
        return;
    /* A grant by wake-up is out of sight until its event is read, or hf_lock_all() returns. */
    for (const struct request *request = claim->name->requests; request;
         request = request->previous)
        if (request->client == claim->client && request->ended > row->turn_came &&
            (request->part_of_all || inattentive_since(request, row->turn_came)))
            return;
    fail("P6", "c%u took %.3f s to notice its turn on %s", claim->client->index,
         seconds(run.now - row->turn_came), claim->name->text);
}

void check_no_litter(const struct client *client)
{
    for (unsigned i = 0; i < world.name_count; i++)
        for (const struct row *row = world.names[i]->queue; row; row = row->next_in_queue)
            REQUIRE(row->claim->client != client, "P7", "c%u is idle, and has a claim on %s",
                    client->index, world.names[i]->text);
}
