/* Safety is checked whatever happens. A promise about time or progress is checked unless one of
 * these faults, on that very client, explains the failure. */
#ifndef SIM_EXCUSE_H
#define SIM_EXCUSE_H

#include "model.h"

/* What scheduling and a few round trips may add to any promised time. */
#define SLACK (60 * MS)

/* How long a client may take to catch up after a fault. */
#define RECOVERY (500 * MS)

/* The longest and the shortest that a span on a client's clock can truly be. */
static inline int64_t at_most(int64_t ms)
{
    return ms * MS / 99 * 100;
}

static inline int64_t at_least(int64_t ms)
{
    return ms * MS / 101 * 100;
}

static inline bool paused_since(const struct client *client, int64_t time)
{
    return client->process->disturbed_until > time;
}

static inline bool is_shortage(const struct client *client, hf_status status)
{
    return status == HF_NO_MEMORY && client->process->ran_short;
}

/* Paused, or not watching for its events. */
static inline bool inattentive_since(const struct request *request, int64_t time)
{
    return paused_since(request->client, time) ||
           (request->loop && request->loop->away_until > time);
}

/* Whether a lock of the name that was started before the store's first answer still waited at
 * `time`. Its shard was unknown, so it may be queued behind any other's, and others behind it. */
static inline bool has_early_waiter(const struct client *client, const struct name *name,
                                    int64_t time)
{
    for (const struct request *other = name->requests; other; other = other->previous)
        if (other->client == client && other->started < client->reached && other->ended > time)
            return true;
    return time < client->reached;
}

/* Otherwise trouble on another shard is no excuse. */
static inline bool hindered_since(const struct client *client, const struct name *name,
                                  int64_t time)
{
    return client->trouble[name->shard].until > time - RECOVERY ||
           paused_since(client, time - RECOVERY) ||
           (client->troubled_until > time - RECOVERY && has_early_waiter(client, name, time));
}

/* A single lost request must cost neither a hold nor a place in the queue. */
static inline bool badly_hindered_since(const struct claim *claim, int64_t lease_ms)
{
    const struct client *client = claim->client;
    if (client->mishaps == 1 && client->first_was_slight && lease_ms >= 1000)
        return paused_since(client, claim->first_sent - RECOVERY);
    return hindered_since(client, claim->name, claim->first_sent);
}

/* Whether `other` is a level of the same hold. The outermost has the options, and it may have no
 * result yet, or have been dropped. */
static inline bool may_share_hold(const struct request *request, const struct request *other)
{
    return other->row == request->row ||
           (other->client == request->client && other->options.owner == request->options.owner &&
            other->options.owner != HF_OWNER_UNIQUE && !other->row &&
            other->ended > request->row->claim->first_sent);
}

/* Whether, by `time`, the hold may have outlived its thread or reached its longest hold. */
static inline bool may_be_over(const struct request *request, int64_t time)
{
    for (const struct request *other = request->name->requests; other; other = other->previous) {
        int64_t max_hold_ms = other->options.max_hold_ms;
        int64_t granted = most(other->started, request->row->claim->first_sent);
        if (may_share_hold(request, other) &&
            (other->thread_exited != NEVER ||
             (max_hold_ms && time > granted + at_least(max_hold_ms) * 98 / 100 - SLACK)))
            return true;
    }
    return false;
}

static inline int64_t lease_ms_of(const struct claim *claim)
{
    return world.session_ms ? world.session_ms : claim->lease_ms;
}

/* A renewal that hangs delays the shard's others by a second. It was timed for the holds of that
 * moment, and one that is granted afterwards may start with only half of its lease. */
static inline bool began_behind_hung_renewal(const struct request *request)
{
    const struct client *client = request->client;
    return client->first_was_slight && lease_ms_of(request->row->claim) <= 2 * 1000 &&
           request->ended >= client->first_mishap &&
           request->ended < client->trouble[request->name->shard].until;
}

static inline bool may_be_lost(const struct request *request)
{
    const struct row *row = request->row;
    return may_be_over(request, run.now) || row->broken != NEVER ||
           began_behind_hung_renewal(request) ||
           badly_hindered_since(row->claim, lease_ms_of(row->claim));
}

#endif
