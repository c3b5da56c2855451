#include "store/server.h"

#include "check/traffic.h"

static int64_t next_token;
static void (*send_wake)(const struct claim *claim, int64_t token);

void server_begin(void (*wake_up)(const struct claim *claim, int64_t token))
{
    next_token = 1;
    send_wake = wake_up;
}

static bool is_exclusive(const struct row *row)
{
    return row->shared_from == NEVER;
}

static bool fits(bool exclusive, uint32_t limit, unsigned ahead, bool exclusive_ahead)
{
    if (exclusive)
        return ahead == 0;
    return !exclusive_ahead && (!limit || ahead < limit);
}

static bool has_other_limit(const struct name *name, uint32_t limit)
{
    for (const struct row *row = name->queue; row; row = row->next_in_queue)
        if (!is_exclusive(row) && row->limit != limit)
            return true;
    return false;
}

/* Notes whose turn has come, and with `grant` lets them in. */
static void admit(struct name *name, bool grant)
{
    unsigned ahead = 0;
    bool exclusive_ahead = false;
    for (struct row *row = name->queue;
         row && fits(is_exclusive(row), row->limit, ahead++, exclusive_ahead);
         row = row->next_in_queue) {
        exclusive_ahead |= is_exclusive(row);
        row->turn_came = least(row->turn_came, run.now);
        if (grant && !row->held) {
            TRACE("store: grants %s to c%u, token %ld", name->text, row->claim->client->index,
                  row->token);
            row->held = true;
            if (!world.poll_ms)
                send_wake(row->claim, world.wakes_grant ? row->token : 0);
        }
    }
}

static void remove_row(struct row *row)
{
    struct row **link = &row->claim->name->queue;
    while (*link != row)
        link = &(*link)->next_in_queue;
    *link = row->next_in_queue;
    row->ended = stamp();
    timer_set(&row->timer, NEVER);
    if (!row->forced)
        check_row_ended(row);
}

static void expire(struct name *name)
{
    for (struct row *row = name->queue; row; row = row->next_in_queue) {
        if (row->expiry <= run.now) {
            TRACE("store: c%u's claim on %s expires, token %ld", row->claim->client->index,
                  name->text, row->token);
            remove_row(row);
        }
    }
}

/* Only a store with sessions acts on an expiry by itself. Others notice at the next request. */
static void on_expiry(struct timer *timer)
{
    struct name *name = OWNER(timer, struct row, timer)->claim->name;
    expire(name);
    admit(name, world.session_ms);
}

static int64_t promise(int64_t asked_ms, int64_t longest_ms)
{
    if (world.session_ms)
        return world.session_ms;
    return most(least(asked_ms, longest_ms) - world.shortfall_ms, 1);
}

static void extend(struct row *row, int64_t ms)
{
    row->expiry = most(row->expiry, run.now + ms * MS);
    timer_set(&row->timer, row->expiry);
}

static struct row *live_row(const struct claim *claim)
{
    return claim->row && claim->row->ended == NEVER ? claim->row : NULL;
}

/* Adds the claim to the queue, unless it is refused or is a try that does not fit. */
static struct row *add_row(struct operation *operation)
{
    struct claim *claim = operation->claim;
    struct name *name = claim->name;
    bool exclusive = claim->mode == HF_EXCLUSIVE;
    if (!exclusive && has_other_limit(name, claim->limit)) {
        operation->status = HF_INVALID;
        return NULL;
    }
    unsigned ahead = 0;
    bool exclusive_ahead = false;
    bool waiter_ahead = false;
    struct row **link = &name->queue;
    for (; *link; link = &(*link)->next_in_queue, ahead++) {
        exclusive_ahead |= is_exclusive(*link);
        waiter_ahead |= !(*link)->held;
    }
    bool granted = !waiter_ahead && fits(exclusive, claim->limit, ahead, exclusive_ahead);
    if (!granted && !operation->ask.queue)
        return NULL;

    struct row *row = NEW(struct row);
    *row = (struct row){.previous = name->rows,
                        .claim = claim,
                        .token = next_token,
                        .tokens = world.reserves_tokens ? operation->ask.tokens : 1,
                        .limit = claim->limit,
                        .shared_from = exclusive ? NEVER : 0,
                        .held = granted,
                        .stray = claim->release_heard || !claim->in_flight,
                        .turn_came = granted ? run.now : NEVER,
                        .used = NEVER,
                        .broken = NEVER,
                        .ended = NEVER,
                        .timer.fire = on_expiry};
    next_token += row->tokens;
    name->has_stray |= row->stray;
    run.counts[COUNT_STRAY_CLAIMS] += claim->release_heard;
    return *link = name->rows = claim->row = row;
}

static void answer_queued(struct operation *operation, const struct row *row)
{
    int64_t soonest = NEVER;
    for (const struct row *other = operation->name->queue; other != row;
         other = other->next_in_queue)
        soonest = least(soonest, other->expiry);
    if (world.poll_ms)
        operation->answer.retry_ms = world.poll_ms;
    else if (!world.session_ms)
        operation->answer.retry_ms = (soonest - run.now) / MS + 1;
}

static void apply_claim(struct operation *operation)
{
    struct row *row = live_row(operation->claim);
    operation->status = HF_BUSY;
    if (operation->name->denied) {
        operation->status = HF_DENIED;
    } else if (row ? row->broken != NEVER : world.session_ms && operation->claim->row) {
        operation->status = HF_LOST;
    } else if (row || (row = add_row(operation))) {
        operation->answer.lease_ms = row->held
                                         ? promise(operation->ask.lease_ms, world.longest_lease_ms)
                                         : promise(operation->ask.wait_lease_ms, NEVER);
        operation->answer.token = row->held || world.wakes_grant ? row->token : 0;
        operation->answer.tokens = row->tokens;
        operation->answer.cut_short = row->held && operation->ask.lease_ms > world.longest_lease_ms;
        extend(row, operation->answer.lease_ms);
        if (row->held)
            operation->status = HF_OK;
        else
            answer_queued(operation, row);
    }
}

static void apply_keep_waiting(struct operation *operation)
{
    struct row *row = live_row(operation->claim);
    operation->status = HF_BUSY;
    operation->look_again = !row || row->turn_came != NEVER;
    if (operation->look_again)
        return;
    int64_t wanted_ms = operation->ask.wait_lease_ms;
    if (row->expiry - run.now <= (wanted_ms / 2 + 1) * MS || one_in(2))
        extend(row, promise(wanted_ms, NEVER));
    operation->answer.lease_ms = (row->expiry - run.now) / MS;
    answer_queued(operation, row);
}

static void apply_release(struct operation *operation)
{
    struct row *row = live_row(operation->claim);
    operation->claim->release_heard = true;
    operation->status = row && row->broken == NEVER ? HF_OK : HF_LOST;
    if (row) {
        row->released = true;
        remove_row(row);
    }
}

static void apply_renewal(struct operation *operation)
{
    struct row *row = live_row(operation->claim);
    operation->status = HF_OK;
    if (!row || !row->held || row->token != operation->token) {
        operation->renewal = HFI_RENEWAL_GONE;
    } else if (row->broken != NEVER) {
        operation->renewal = HFI_RENEWAL_REVOKED;
    } else {
        operation->renewal = HFI_RENEWAL_EXTENDED;
        operation->answer.lease_ms = least(
            operation->ask.lease_ms, promise(operation->ask.lease_ms, world.longest_lease_ms));
        extend(row, operation->answer.lease_ms);
    }
}

static void apply_amendment(struct operation *operation)
{
    struct row *row = live_row(operation->claim);
    operation->status = HF_OK;
    if (!row || !row->held || row->token != operation->token || row->broken != NEVER) {
        operation->status = HF_LOST;
    } else if (operation->share && has_other_limit(operation->name, operation->name->limit)) {
        operation->status = HF_INVALID;
    } else if (operation->share && is_exclusive(row)) {
        row->shared_from = stamp();
        row->limit = operation->name->limit;
    }
}

static void break_row(struct row *row, bool at_once)
{
    row->broken = least(row->broken, run.now);
    row->forced = at_once;
    if (at_once)
        remove_row(row);
}

static void apply_break(struct operation *operation)
{
    operation->status = HF_NOT_FOUND;
    for (struct row *row = operation->name->queue; row; row = row->next_in_queue) {
        if (row->held && (!operation->token || operation->token == row->token)) {
            count_fault(COUNT_BREAKS);
            break_row(row, operation->kind == DO_BREAK_NOW);
            operation->status = HF_OK;
        }
    }
}

void server_apply(struct operation *operation)
{
    static void (*const apply[])(struct operation *) = {
        apply_claim,     apply_release, apply_keep_waiting, apply_renewal,
        apply_amendment, apply_break,   apply_break};
    bool grants = operation->kind != DO_KEEP_WAITING;
    expire(operation->name);
    admit(operation->name, grants);
    if (operation->kind != DO_PING)
        apply[operation->kind](operation);
    operation->done = true;
    admit(operation->name, grants);
}

void server_hear(const struct client *client)
{
    for (unsigned i = 0; i < world.name_count; i++)
        for (struct row *row = world.names[i]->queue; row; row = row->next_in_queue)
            if (row->claim->client == client && row->expiry > run.now)
                extend(row, world.session_ms);
}

void server_restart_empty(void)
{
    for (unsigned i = 0; i < world.name_count; i++)
        while (world.names[i]->queue)
            break_row(world.names[i]->queue, true);
}
