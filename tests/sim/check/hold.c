#include "check/hold.h"

#include "check/excuse.h"
#include "check/result.h"

static bool same_hold(const struct request *a, const struct request *b)
{
    return a->row == b->row && hf_token(a->hold) == hf_token(b->hold);
}

/* In a call that began at `asked`, the library has vouched for the hold until `until`. */
static void check_valid(struct request *request, int64_t asked, int64_t until)
{
    const struct row *row = request->row;
    /* A release may follow the unlock of another level. check_row_ended() covers releases. */
    REQUIRE(until <= row->expiry, "P2", "r%u counts as held until %.6f, and expires at %.6f",
            request->id, seconds(until), seconds(row->expiry));
    REQUIRE(asked < row->ended || row->forced, "P2", "r%u counts as held after its release",
            request->id);
    for (const struct request *other = request->name->requests; other; other = other->previous)
        REQUIRE(other->seen_lost > asked || !same_hold(request, other), "P2",
                "r%u was lost, and is held again", request->id);

    int64_t lease_ms = lease_ms_of(row->claim);
    REQUIRE(most(row->broken, row->used) > asked - at_most(lease_ms / 3) - 2 * SLACK ||
                hindered_since(request->client, request->name, row->claim->first_sent) ||
                may_be_over(request, run.now + at_most(lease_ms)),
            "P2", "r%u was broken at %.6f, and no renewal has noticed", request->id,
            seconds(row->broken));
    int64_t max_hold_ms = request->options.max_hold_ms;
    REQUIRE(!max_hold_ms || request->options.owner != HF_OWNER_UNIQUE ||
                until <= request->ended + at_most(max_hold_ms),
            "P6", "r%u outlasts its longest hold", request->id);
    request->valid_until = most(request->valid_until, until);
}

void check_loss(struct request *request)
{
    if (request->seen_lost != NEVER)
        return;
    TRACE("r%u: lost", request->id);
    request->seen_lost = stamp();
    count(COUNT_LOSSES);
    REQUIRE(may_be_lost(request), "P2", "r%u was lost for no reason", request->id);
}

bool check_hold(struct request *request)
{
    const struct process *process = request->client->process;
    int64_t asked = stamp();
    bool warned = request->lost_fd >= 0 && descriptor_readable(process, request->lost_fd);
    bool exclusive = hf_mode_of(request->hold) == HF_EXCLUSIVE;
    REQUIRE(!exclusive || is_exclusive_at(request->row, asked), "P1",
            "r%u counts as exclusive, and is shared on the store", request->id);
    int64_t remaining_ms = one_in(4) ? 0 : hf_remaining_ms(request->hold);
    hf_status status = remaining_ms > 0 ? HF_OK : hf_check(request->hold);
    if (request->unlock_began != NEVER) /* meanwhile, by its on_lost */
        return false;
    REQUIRE(status == HF_OK || status == HF_LOST, "P4", "hf_check of r%u says \"%s\"", request->id,
            hf_status_text(status));
    if (status == HF_LOST) {
        check_loss(request);
        return false;
    }
    REQUIRE(!warned, "P2", "r%u is held, and its hf_lost_fd was readable", request->id);
    int64_t until = true_time(process, local_time(process, asked) + remaining_ms * MS);
    TRACE("r%u: held until %.6f", request->id, seconds(until));
    check_valid(request, asked, until);
    return true;
}

static void check_callback_not_overdue(const struct request *request)
{
    const struct row *row = request->row;
    REQUIRE(row->forced || row_end(row) > run.now - SLACK ||
                paused_since(request->client, row->claim->first_sent - RECOVERY),
            "P2", "the store let r%u go at %.6f, before its on_lost", request->id,
            seconds(row_end(row)));
}

void check_callback(struct request *request)
{
    TRACE("r%u: on_lost", request->id);
    count(COUNT_LOSS_CALLBACKS);
    REQUIRE(request->called_back == NEVER, "P2", "on_lost ran twice for r%u", request->id);
    request->called_back = stamp();
    if (!request->row)
        return;
    /* The callback belongs to the hold, which other levels of an owner key may keep. */
    bool keyed =
        request->options.owner != HF_OWNER_THREAD && request->options.owner != HF_OWNER_UNIQUE;
    REQUIRE(keyed || request->unlock_returned == NEVER, "P2", "on_lost ran after r%u was unlocked",
            request->id);
    check_callback_not_overdue(request);
    check_loss(request);
}

void check_no_event_due(const struct request *request, int64_t asked)
{
    REQUIRE(request->ended != NEVER || request->result_exists > asked, "events",
            "r%u is over, and has no event", request->id);
    if (!request->row || request->lost_event || request->unlock_began != NEVER)
        return;
    REQUIRE(request->seen_lost > asked && request->row->expiry > asked, "events",
            "r%u is lost, and has no HF_EVENT_LOST", request->id);
}

void check_unlock_began(struct request *request)
{
    TRACE("r%u: unlock", request->id);
    if (request->options.on_lost && request->options.owner == HF_OWNER_UNIQUE &&
        request->called_back == NEVER)
        check_callback_not_overdue(request);
    request->unlock_began = stamp();
}

void check_unlock_returned(struct request *request)
{
    request->unlock_returned = stamp();
    note_unwanted(request);
}

void check_unlock_result(struct request *request, hf_status status)
{
    const struct client *client = request->client;
    int64_t began = request->unlock_began;
    TRACE("r%u: unlocked: %s", request->id, hf_status_text(status));
    digest(status);
    if (status == HF_OK)
        check_valid(request, began, began);
    else if (status == HF_LOST)
        /* A lost reply hides whether it was this release that removed the claim. */
        hindered_since(client, request->name, began) ? (void)0 : check_loss(request);
    else
        REQUIRE(status == HF_UNAVAILABLE &&
                    (hindered_since(client, request->name, began) || request->called_back != NEVER),
                "P4", "the unlock of r%u says \"%s\"", request->id, hf_status_text(status));
    bool hindered = hindered_since(client, request->name, began);
    REQUIRE(run.now < began + 2 * SLACK + (hindered ? at_most(client->timeout_ms) : 0) ||
                inattentive_since(request, began) || request->client->has_callbacks,
            "P5", "the unlock of r%u took %.3f s", request->id, seconds(run.now - began));
}

/* The application could rely on the hold from request->ended until this. */
static int64_t relied_on_until(const struct request *request)
{
    if (!request->row)
        return 0;
    int64_t until = least(request->valid_until, least(request->unlock_began, request->seen_lost));
    return request->row->forced ? least(until, request->row->ended) : until;
}

/* Compares a hold with those that began before it. */
static void check_against_earlier(const struct request *request)
{
    bool exclusive = is_exclusive_at(request->row, request->ended);
    uint32_t limit = exclusive ? 0 : request->row->limit;
    unsigned sharers = 1;
    int64_t counted[64] = {hf_token(request->hold)};
    for (const struct request *other = request->name->requests; other; other = other->previous) {
        if (other->ended >= request->ended || relied_on_until(other) <= other->ended ||
            same_hold(request, other))
            continue;
        bool conflict = exclusive || is_exclusive_at(other->row, request->ended);
        bool overlap = relied_on_until(other) > request->ended;
        REQUIRE(!conflict || !overlap, "P1", "r%u and r%u were both valid at %.6f", other->id,
                request->id, seconds(request->ended));
        REQUIRE(!conflict || hf_token(other->hold) < hf_token(request->hold), "P3",
                "r%u came after r%u, with a lower token", request->id, other->id);
        bool known = !overlap || !limit;
        for (unsigned i = 0; i < sharers; i++)
            known |= counted[i] == hf_token(other->hold);
        if (!known)
            counted[sharers++] = hf_token(other->hold);
        REQUIRE(!limit || sharers <= limit, "P1", "with r%u, %u holds shared a limit of %u",
                request->id, sharers, limit);
    }
}

void check_history(void)
{
    for (unsigned i = 0; i < world.name_count; i++)
        for (const struct request *request = world.names[i]->requests; request;
             request = request->previous)
            if (relied_on_until(request) > request->ended)
                check_against_earlier(request);
}
