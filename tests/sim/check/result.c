#include "check/result.h"

#include <string.h>

#include "check/excuse.h"
#include "check/traffic.h"

/* A wait may run over by this much for a request under way, and again for withdrawing. */
#define MOMENT_MS 500

void check_lock_began(struct request *request)
{
    const hf_lock_options *options = &request->options;
    TRACE("r%u: %s %s, %s, limit %u, wait %ld, lease %ld, longest %ld, owner %ld%s", request->id,
          request->loop ? "hf_lock_start" : "hf_lock", request->name->text,
          options->mode == HF_SHARED ? "shared" : "exclusive", options->limit,
          request->wait_ms == HF_FOREVER ? -1 : request->wait_ms, request->lease_ms,
          options->max_hold_ms, (int64_t)options->owner, options->on_lost ? ", on_lost" : "");
    request->started = stamp();
    request->previous = request->name->requests;
    request->name->requests = request;
    request->client->names[request->name->index].wanted++;
}

void note_unwanted(const struct request *request)
{
    if (--request->client->names[request->name->index].wanted == 0)
        request->client->names[request->name->index].wanted_until = run.now;
}

void check_lock_dropped(struct request *request)
{
    request->ended = stamp();
    note_unwanted(request);
}

static bool same_owner(const struct request *a, const struct request *b)
{
    return a != b && a->client == b->client && a->options.owner == b->options.owner &&
           a->options.owner != HF_OWNER_UNIQUE &&
           (a->options.owner != HF_OWNER_THREAD || a->thread == b->thread);
}

/* Whether its owner may have held the name, by another request, at some time during this one. */
static bool may_reenter(const struct request *request)
{
    for (const struct request *other = request->name->requests; other; other = other->previous)
        if (same_owner(request, other) &&
            (other->row ? other->unlock_returned : other->ended) > request->started)
            return true;
    return false;
}

static int64_t earliest_deadline(const struct request *request)
{
    return request->wait_ms == HF_FOREVER ? NEVER : request->started + at_least(request->wait_ms);
}

static void check_timing(const struct request *request)
{
    const struct client *client = request->client;
    if (inattentive_since(request, request->started) || request->part_of_all)
        return;
    bool hindered = hindered_since(client, request->name, request->started);
    /* Only a blocked thread waits for a withdrawal, and not from a store that has just failed. */
    bool withdraws = hindered && !request->loop && request->status != HF_UNAVAILABLE;
    int64_t over = SLACK + (withdraws ? at_most(MOMENT_MS) : 0);
    int64_t cancelled = most(least(request->cancelled, client->shutdown_began), request->started);
    REQUIRE(cancelled > run.now - over - 25 * MS, "P5", "r%u ended %.3f s after its cancel",
            request->id, seconds(run.now - cancelled));
    if (request->wait_ms == HF_FOREVER)
        return;
    over += !hindered ? SLACK : at_most(request->wait_ms ? MOMENT_MS : client->timeout_ms);
    int64_t deadline = request->started + at_most(request->wait_ms);
    REQUIRE(run.now < deadline + over, "P5", "r%u ended %.3f s after its deadline", request->id,
            seconds(run.now - deadline));
}

/* Neither an outage nor a backlog in the client is "busy": the store must lately have said so, or
 * the client itself held the name. */
static bool was_busy(const struct request *request)
{
    const struct client *client = request->client;
    int64_t since = earliest_deadline(request) - at_most(1000 + MOMENT_MS) - SLACK;
    if (paused_since(client, since))
        since = 0;
    if (client->names[request->name->index].told_busy > since)
        return true;
    for (const struct row *row = request->name->rows; row; row = row->previous)
        if (row->claim->client == client && row->held &&
            (row->forced ? row->expiry : row_end(row)) > request->started - SLACK)
            return true;
    return false;
}

static void check_busy(const struct request *request)
{
    const struct name *name = request->name;
    count(COUNT_BUSY);
    REQUIRE(run.now >= earliest_deadline(request), "P5", "r%u is busy before its wait is over",
            request->id);
    REQUIRE(was_busy(request), "P5", "r%u is busy, though nothing showed that %s was", request->id,
            name->text);
    REQUIRE(!name->is_private || name->has_stray || request->client->trouble[name->shard].until ||
                paused_since(request->client, 0),
            "P5", "r%u found %s busy with its own client's earlier claim", request->id, name->text);
}

static void check_unavailable(const struct request *request)
{
    const struct client *client = request->client;
    count(COUNT_UNAVAILABLE);
    REQUIRE(hindered_since(client, request->name, request->started), "P5",
            "r%u found a healthy store unavailable", request->id);
    REQUIRE(run.now >= earliest_deadline(request) || client->reached > request->started - SLACK ||
                paused_since(client, client->reached),
            "P5", "r%u gave up on an outage before its wait was over", request->id);
}

static bool limits_differ(const struct request *request)
{
    if (request->name->has_downgrade && request->options.limit != request->name->limit &&
        request->options.mode == HF_SHARED)
        return true;
    for (const struct request *other = request->name->requests; other; other = other->previous)
        if (other->options.mode == HF_SHARED && other->options.limit != request->options.limit)
            return request->options.mode == HF_SHARED;
    return false;
}

static void check_failure(const struct request *request)
{
    bool explained = true;
    switch (request->status) {
    case HF_BUSY:
        check_busy(request);
        break;
    case HF_UNAVAILABLE:
        check_unavailable(request);
        break;
    case HF_CANCELLED:
        count(COUNT_CANCELLED);
        explained = request->cancelled != NEVER || request->client->shutdown_began != NEVER;
        break;
    case HF_DENIED:
        count(COUNT_REFUSED);
        explained = request->name->denied;
        break;
    case HF_INVALID:
        count(COUNT_REFUSED);
        explained = limits_differ(request) ||
                    (request->options.mode == HF_EXCLUSIVE && may_reenter(request));
        break;
    case HF_LOST:
        explained = may_reenter(request);
        if (!explained && request->loop) {
            count(COUNT_EXPIRED_UNREAD);
            explained = inattentive_since(request, request->started) ||
                        hindered_since(request->client, request->name, request->started);
            for (const struct row *row = request->name->rows; row; row = row->previous)
                explained |= row->claim->client == request->client && row->broken != NEVER;
        }
        break;
    default:
        explained = is_shortage(request->client, request->status);
    }
    REQUIRE(explained, "P5", "r%u ended with \"%s\" for no reason", request->id,
            hf_status_text(request->status));
}

static struct row *row_with_token(const struct request *request, int64_t token)
{
    struct row *row = request->name->rows;
    while (row && (token < row->token || token >= row->token + row->tokens))
        row = row->previous;
    REQUIRE(row && row->held && row->claim->client == request->client, "P1",
            "r%u holds %s with the token %ld, which the store did not grant to its client",
            request->id, request->name->text, token);
    return row;
}

/* Waiters for one exclusive lock keep their order inside a client. */
static void check_order(const struct request *first, const struct request *second)
{
    const struct request *both[] = {first, second};
    for (size_t i = 0; i < 2; i++)
        if (both[i]->options.mode != HF_EXCLUSIVE || may_reenter(both[i]) || both[i]->part_of_all ||
            both[i]->ended >= earliest_deadline(both[i]))
            return;
    int64_t queued = first->loop ? first->accepted : first->started + SLACK;
    REQUIRE(queued > second->started || hf_token(first->hold) < hf_token(second->hold) ||
                paused_since(first->client, first->started),
            "order", "r%u was served before r%u", second->id, first->id);
}

/* Compares a grant with the others of its name. True if it is a re-entry. */
static bool check_identity(const struct request *request)
{
    bool reentry = false;
    for (const struct request *other = request->name->requests; other; other = other->previous) {
        if (other == request || !other->row || other->client != request->client)
            continue;
        bool same = memcmp(&other->hold, &request->hold, sizeof(hf_hold)) == 0;
        reentry |= same;
        REQUIRE(same == (hf_token(other->hold) == hf_token(request->hold)), "P3",
                "r%u and r%u have one token", other->id, request->id);
        REQUIRE(!same || same_owner(request, other), "P4", "r%u entered r%u, of another owner",
                request->id, other->id);
        REQUIRE(same || !same_owner(request, other) || other->unlock_began != NEVER, "P4",
                "r%u is a second hold for the owner of r%u", request->id, other->id);
        REQUIRE(!same || other->seen_lost > request->started, "P2",
                "r%u entered r%u, which was lost", request->id, other->id);
        if (!same && other->id < request->id)
            check_order(other, request);
        else if (!same)
            check_order(request, other);
    }
    return reentry;
}

static void check_grant(struct request *request, int64_t asked)
{
    struct row *row = request->row = row_with_token(request, hf_token(request->hold));
    bool reentry = check_identity(request);
    REQUIRE(is_exclusive_at(row, run.now) || request->options.mode == HF_SHARED, "P1",
            "r%u is exclusive, on a shared claim", request->id);
    REQUIRE(reentry || !row->claim->amend_sent, "P1",
            "r%u was passed a claim that its last holder had changed", request->id);
    int64_t vouched_for = paused_since(request->client, asked) ? asked : run.now - 2 * MS;
    REQUIRE(vouched_for < (row->forced ? row->expiry : row_end(row)), "P2",
            "r%u is reported as held, and the store let it go at %.6f", request->id,
            seconds(row_end(row)));
    if (row->used == NEVER && !reentry && hf_token(request->hold) == row->token &&
        !request->part_of_all)
        check_turn_noticed(row);
    row->used = least(row->used, run.now);

    count(reentry ? COUNT_REENTRIES : COUNT_GRANTS);
    if (reentry)
        return;
    run.counts[COUNT_EVENT_GRANTS] += request->loop != NULL;
    run.counts[COUNT_SHARED_GRANTS] += request->options.mode == HF_SHARED;
    run.counts[COUNT_COHORT_GRANTS] += hf_token(request->hold) > row->token;
    run.counts[COUNT_MESSAGE_GRANTS] += !row->claim->told_granted;
    run.counts[COUNT_LATE_CANCELS] += request->cancelled != NEVER;
}

void check_lock_ended(struct request *request, hf_status status, hf_hold hold, const char *message,
                      int64_t asked)
{
    TRACE("r%u: %s, token %ld %s", request->id, hf_status_text(status), hf_token(hold),
          status == HF_OK ? "" : message);
    REQUIRE(request->ended == NEVER, "events", "r%u has a second result", request->id);
    request->ended = stamp();
    request->status = status;
    request->hold = hold;
    digest((uint64_t)hf_token(hold) << 8 | status);

    bool must_cancel = request->cancel_won || request->client->shutdown_returned < request->started;
    REQUIRE(!must_cancel || status == HF_CANCELLED, "P5",
            "r%u was cancelled, and ended with \"%s\"", request->id, hf_status_text(status));
    check_timing(request);
    if (status == HF_OK) {
        check_grant(request, asked);
        return;
    }
    REQUIRE(*message && !hold.private_serial, "P5", "r%u failed with a hold, or with no message",
            request->id);
    check_failure(request);
    note_unwanted(request);
}
