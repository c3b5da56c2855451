#include "crowd.h"

#include <holdfast/async.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "mix.h"

/* The idle requests start together, once in each BURST_MS. All workers share the OWN_NAMES. */
enum { SLOTS = 24, FIRST_THREAD = 100, OWN_NAMES = 96, BURST_MS = 150, CHECK_MS = 20 };

/* One request at a time, and its tag. */
static struct slot {
    struct turn turn;
    hf_request request;
    int64_t started; /* the lock or unlock that is under way */
    int64_t wait_ms;
    int64_t hold_for;
    int64_t due; /* when to cancel the lock or check the hold */
    int64_t leave_at;
    enum { IDLE, LOCKING, HOLDING, UNLOCKING } state;
    bool cancelled; /* hf_request_cancel() returned HF_OK */
    bool met_outage;
} slots[SLOTS];

static hf_client *client;
static hf_events *events;
static unsigned seed;
static pthread_t thread;
static atomic_bool stopping;

static int below(int limit)
{
    return rand_r(&seed) % limit;
}

/* Mostly the crowd's own names, where a long hold stops none of the other threads. */
static void plan_turn(struct slot *slot)
{
    static const int64_t waits_ms[] = {HF_TRY, 1, 20, 250, 250, 1000, 3000, 3000};
    struct turn *turn = &slot->turn;
    *turn =
        (struct turn){client, FIRST_THREAD + (int)(slot - slots), .options = HF_LOCK_OPTIONS_INIT};
    slot->wait_ms = waits_ms[below(8)];
    slot->hold_for = 0;
    if (below(12) == 0) {
        mix_choose_quick(turn, &seed);
    } else {
        snprintf(turn->name, sizeof turn->name, "/crowd-%d", below(OWN_NAMES));
        if (below(24) == 0)
            slot->hold_for = below(3000) * MS;
        if (slot->hold_for && below(3) == 0)
            turn->options.max_hold_ms = HF_LEASE_MIN_MS;
    }
    if (below(4) == 0)
        turn->options.owner = (uint64_t)turn->thread;
}

static void start_lock(struct slot *slot)
{
    plan_turn(slot);
    slot->state = LOCKING;
    slot->cancelled = false;
    slot->started = now();
    slot->due = below(8) ? INT64_MAX : slot->started + below(below(2) ? 3 : 200) * MS;
    if (hf_lock_start(events, slot->turn.name, slot->wait_ms, &slot->turn.options, slot,
                      &slot->request) != HF_OK)
        die("hf_lock_start");
}

static void start_unlock(struct slot *slot)
{
    slot->state = UNLOCKING;
    slot->started = now();
    note(&slot->turn, "leave", HF_OK, slot->started, 0);
    if (hf_unlock_start(events, slot->turn.hold, slot) != HF_OK)
        die("hf_unlock_start");
}

static void finish_lock(struct slot *slot, const hf_event *event)
{
    struct turn *turn = &slot->turn;
    turn->hold = event->hold;
    turn->token = hf_token(event->hold);
    note_event(turn, slot->cancelled ? "start-cancelled" : "start", event, slot->started,
               slot->wait_ms);
    slot->met_outage = event->status == HF_UNAVAILABLE;
    slot->state = event->status == HF_OK ? HOLDING : IDLE;
    slot->due = now();
    slot->leave_at = slot->due + slot->hold_for;
}

static void read_events(void)
{
    for (const hf_event *event; (event = hf_events_next(events));) {
        struct slot *slot = event->tag;
        if (event->kind == HF_EVENT_LOST) {
            note_event(&slot->turn, "lost-event", event, now(), hf_token(event->hold));
        } else if (event->kind == HF_EVENT_LOCK && slot->state == LOCKING) {
            finish_lock(slot, event);
        } else if (event->kind == HF_EVENT_UNLOCK && slot->state == UNLOCKING) {
            note_event(&slot->turn, "unlock", event, slot->started, 0);
            slot->state = IDLE;
        } else {
            note_event(&slot->turn, "stray-event", event, now(), event->kind);
        }
    }
}

static void tend_hold(struct slot *slot)
{
    bool held = check(&slot->turn);
    /* Otherwise the unlock comes first, and must take back the event that is waiting. */
    if (!held && below(4) > 0) {
        read_events();
        note(&slot->turn, "drained", HF_OK, now(), 0);
    }
    slot->due = now() + CHECK_MS * MS;
    if (!held || now() >= slot->leave_at || stopping)
        start_unlock(slot);
}

static void tend(struct slot *slot, bool burst)
{
    if (slot->state == IDLE && burst) {
        enum mix_pace pace = mix_pace_now();
        slot->met_outage &= pace == MIX_EASED;
        if (pace != MIX_STANDING_BACK && !slot->met_outage)
            start_lock(slot);
    } else if (slot->state == LOCKING && now() >= slot->due) {
        slot->due = INT64_MAX;
        slot->cancelled = hf_request_cancel(slot->request) == HF_OK;
    } else if (slot->state == HOLDING && now() >= slot->due) {
        tend_hold(slot);
    }
}

/* The time of the next cancel or check, or `latest`. False if every slot is idle. */
static bool find_next_due(int64_t *latest)
{
    bool busy = false;
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        busy |= slot->state != IDLE;
        if ((slot->state == LOCKING || slot->state == HOLDING) && slot->due < *latest)
            *latest = slot->due;
    }
    return busy;
}

static void *run(void *arg)
{
    (void)arg;
    for (int64_t burst_at = 0;;) {
        bool burst = now() >= burst_at;
        if (burst)
            burst_at = now() + BURST_MS * MS;
        for (size_t i = 0; i < SLOTS; i++)
            tend(&slots[i], burst && !stopping);
        int64_t due = burst_at;
        if (!find_next_due(&due) && stopping)
            return NULL;
        int64_t wait_ms = (due - now() + MS - 1) / MS;
        struct pollfd ready = {.fd = hf_events_fd(events), .events = POLLIN};
        if (poll(&ready, 1, wait_ms > 0 ? (int)wait_ms : 0) > 0)
            read_events();
    }
}

void crowd_start(hf_client *shared_client, unsigned first_seed)
{
    client = shared_client;
    seed = first_seed;
    if (hf_events_new(client, &events) != HF_OK || pthread_create(&thread, NULL, run, NULL) != 0)
        die("cannot start the crowd");
}

void crowd_stop(void)
{
    if (!events)
        return;
    stopping = true;
    pthread_join(thread, NULL);
    hf_events_free(events);
    events = NULL;
}
