/* Lanes. Each shard of the store has one, with the claims that wait to be sent there, so that a
 * silent shard delays no other. Most stores have one shard. Tasks have lanes of their own, since
 * they never share a request with locks. All of these need the client's mutex. */
#ifndef HOLDFAST_LANE_H
#define HOLDFAST_LANE_H

#include "lock/registry.h"

/* In the order in which they are served. Under overload, waiters that were not kept alive would
 * expire, queue again at greater cost, and never recover. */
enum hfi_lane_queue { HFI_RELEASES, HFI_POLLS, HFI_RESENDS, HFI_NEW_CLAIMS, HFI_LANE_QUEUES };

struct hfi_lane {
    hf_client *client;
    bool for_tasks;
    struct hfi_own_claim *queues[HFI_LANE_QUEUES];
    unsigned batches, polls; /* that workers have in flight */
    unsigned callers;        /* threads that have a request of their own in flight */
    unsigned batches_taken;
    struct hfi_errand *errands; /* that wait their turn: see errand.h */
    bool on_errand;

    int64_t slowest_ms; /* of the recent requests */
    unsigned failures;  /* of whole batches, in a row */
    char *failure;      /* the latest one's message, or NULL */
    struct hfi_timer pause;

    struct hfi_schedule watchdog; /* holds, by when to renew them */
    struct hfi_heap due;          /* those whose time has come, by deadline */
    char *renewal_failure;        /* the message of the latest renewal that failed, or NULL */
    hfi_time renewal_failed;      /* and when */
};

/* A worker that has nothing to do. */
struct hfi_worker {
    struct hfi_parker parker;
    bool called;
    struct hfi_worker *prev, *next;
};

/* Makes the first lane. False if memory ran out. */
bool hfi_lanes_init(hf_client *client);
void hfi_lanes_free(hf_client *client);

/* The lane that serves when a shard's own cannot be made. That of tasks is made on first use, and
 * is NULL if memory ran out; the next function needs it to exist. */
struct hfi_lane *hfi_first_lane(hf_client *client, bool for_tasks);

struct hfi_lane *hfi_lane_of(hf_client *client, const struct hfi_entry *entry);

/* Queues the claim for a worker, or moves it from another queue. */
void hfi_lane_push(struct hfi_own_claim *claim, enum hfi_lane_queue which);
void hfi_lane_remove(struct hfi_own_claim *claim);

/* Whether a blocking caller had better join a batch than send its request itself. */
bool hfi_lane_is_crowded(const struct hfi_lane *lane);

static inline bool hfi_lane_has_errand(const struct hfi_lane *lane)
{
    return lane->errands && !lane->on_errand;
}

/* Whether a worker may take a batch or an errand now. */
bool hfi_lane_has_work(const struct hfi_lane *lane);

/* Takes the claims for one batch, releases first, and returns how many, which may be 0. */
size_t hfi_lane_take(struct hfi_lane *lane, struct hfi_own_claim *claims[HFI_BATCH_MAX],
                     bool *polls);

size_t hfi_lane_take_releases(struct hfi_lane *lane, struct hfi_own_claim **claims, size_t most);

/* Notes how a worker's batch went. `failure` is its message if the store served none of it, and the
 * lane then pauses; otherwise NULL. */
void hfi_lane_note_outcome(struct hfi_lane *lane, const char *failure, hfi_time now);

void hfi_lane_note_request(struct hfi_lane *lane, hfi_time duration);

/* How long to wait for a reply before trying another connection: `wanted_ms`, or more if recent
 * requests show that the store is slow. */
int64_t hfi_lane_patience_ms(const struct hfi_lane *lane, int64_t wanted_ms);

/* Has a worker look for work, waking or starting one unless one is about to look. */
void hfi_call_worker(hf_client *client);

#endif
