/* Which of a primary's replicas count, and which are still joining.
 *
 * A primary lists a replica as online once it has sent it a snapshot. The replica then has to load
 * that and apply what was written meanwhile, and cannot acknowledge a new write before. So it is
 * joining from when it is seen to have acknowledged nothing until it has caught up. Any other
 * replica counts however far behind it is, since it may have counted for another client. */
#ifndef HOLDFAST_REDIS_ROSTER_H
#define HOLDFAST_REDIS_ROSTER_H

#include "base/atomic.h"
#include "base/call.h"
#include "store/redis/wire/info.h"

/* What Sentinel or the Cluster last saw of a replica. */
enum hfi_redis_standing {
    HFI_REDIS_NEWCOMER, /* it has never had the primary's data */
    HFI_REDIS_HAS_DATA, /* it may be promoted with that data, however old */
    HFI_REDIS_FOLLOWING
};

/* A primary's replicas by the account of Sentinel or the Cluster, which may promote them. */
struct hfi_redis_candidates {
    int64_t known;
    int64_t following; /* of those, how many were last seen to follow a primary */
    size_t count;      /* of the first few, which can be told by their addresses */
    struct hfi_redis_candidate {
        uint64_t id;
        enum hfi_redis_standing standing;
    } first[HFI_REDIS_LISTED_MAX];
};

void hfi_redis_add_candidate(struct hfi_redis_candidates *candidates, const char *host,
                             int64_t port, enum hfi_redis_standing standing);

struct hfi_redis_roster {
    /* Read without the mutex. */
    hfi_atomic_int64 expected; /* the candidates that must acknowledge */
    hfi_atomic_int64 goal; /* a recent offset of the primary, at which a replica has caught up */
    /* An online replica with no offset may also be ready, and only have had nothing to acknowledge.
     * So each gets a trial: one short WAIT after a write. This many have not had theirs. */
    hfi_atomic_int64 untried;

    pthread_mutex_t mutex; /* no other is taken under it */
    hfi_time goal_set_at;
    struct hfi_redis_candidates candidates;
    size_t joiner_count;
    struct hfi_redis_joiner {
        uint64_t id;
        bool may_be_ready; /* online, with a port and no offset */
        bool tried;
    } joiners[HFI_REDIS_LISTED_MAX];
};

void hfi_redis_roster_set_candidates(struct hfi_redis_roster *roster,
                                     const struct hfi_redis_candidates *candidates);

/* Takes the primary's own list, and returns how many on it count. `goal` is the roster's from
 * before the caller's write, so that a replica which has acknowledged that write counts. */
int64_t hfi_redis_roster_update(struct hfi_redis_roster *roster,
                                const struct hfi_redis_replica_list *list, int64_t goal);

/* Says that the untried replicas have let a WAIT run out. */
void hfi_redis_roster_end_trial(struct hfi_redis_roster *roster);

#endif
