/* What the seed chose for a run, and the records of what happened in it. The store and the
 * applications write them, and the checks read them. All times are true ones. */
#ifndef SIM_MODEL_H
#define SIM_MODEL_H

#include <holdfast/async.h>

#include "os/descriptor.h"
#include "store/store.h"

enum { NAMES_MAX = 272, CLIENTS_MAX = 32, SHARDS_MAX = 3 };

struct name {
    char text[8]; /* "n" and its index, so that byte order is the order of indexes */
    unsigned index;
    unsigned shard;
    unsigned shared_percent; /* how often it is asked for as HF_SHARED */
    uint32_t limit;
    bool denied;              /* the store refuses it */
    bool is_private;          /* one event loop uses it, for one lock at a time */
    bool has_stray;           /* a claim on it arrived after its own release */
    bool has_downgrade;       /* one has been asked for, with `limit` */
    struct row *queue;        /* the live rows, in order */
    struct row *rows;         /* all that there ever were, latest first */
    struct claim *claims;     /* likewise */
    struct request *requests; /* likewise */
};

/* A claim as its client knows it. */
struct claim {
    struct claim *previous;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    unsigned number; /* among those of its name, for the trace */
    struct client *client;
    struct name *name;
    hf_mode mode;
    uint32_t limit;
    int64_t first_sent;
    int64_t lease_ms;
    int64_t wait_lease_ms;
    bool in_flight;     /* the core is inside a call that sends it */
    bool told_queued;   /* an answer has said so */
    bool told_granted;  /* likewise */
    bool release_sent;  /* whether or not that arrived */
    bool release_heard; /* by the store */
    bool amend_sent;
    int64_t renewals_since;
    unsigned renewals;
    struct row *row; /* the latest; a claim that expires and is resent gets another */
};

/* A claim as the store knows it. */
struct row {
    struct row *previous;
    struct row *next_in_queue;
    struct claim *claim;
    int64_t token;
    uint32_t tokens;
    uint32_t limit;
    int64_t shared_from; /* 0, the time of its downgrade, or NEVER */
    bool held;
    bool stray;
    bool forced;       /* removed without warning, which gives up P1 and P2 */
    bool released;     /* or else it expired, or was forced */
    int64_t used;      /* when the application was first given one of its tokens, or NEVER */
    int64_t turn_came; /* when nothing ahead of it conflicted any more, or NEVER */
    int64_t broken;    /* or NEVER */
    int64_t expiry;
    int64_t ended; /* or NEVER */
    struct timer timer;
};

struct loop {
    hf_events *events;
    int fd;
    bool reading;       /* it is inside hf_events_next() */
    int64_t away_until; /* when it was last doing something other than watching its descriptor */
};

/* One lock call, and if it is granted, one level of a hold. Times are NEVER until they come. */
struct request {
    struct request *previous;
    unsigned id;
    struct client *client;
    struct name *name;
    struct thread *thread;
    struct loop *loop; /* NULL for a blocking call */
    hf_lock_options options;
    int64_t wait_ms;
    int64_t lease_ms;

    int64_t started;
    int64_t accepted;      /* hf_lock_start() returned */
    int64_t cancelled;     /* just before */
    bool cancel_won;       /* hf_request_cancel() returned HF_OK */
    int64_t result_exists; /* it returned at all, so the request was over by then */
    bool part_of_all;      /* of hf_lock_all() */
    int64_t ended;
    hf_status status;

    hf_hold hold;
    struct row *row;
    int lost_fd;
    int64_t valid_until; /* the latest time that the library has vouched for */
    int64_t seen_lost;
    int64_t called_back; /* on_lost */
    bool lost_event;
    int64_t thread_exited;
    int64_t unlock_began;
    int64_t unlock_returned;
    bool awaits_unlock_event;
};

/* Faults of the network between a client and a shard. */
struct trouble {
    int64_t until;
    int64_t outage_until;
    bool outage_is_silent;
};

struct client {
    unsigned index;
    struct process *process;
    hf_client *hf;
    struct hfi_store *store;
    int64_t lease_ms;
    int64_t timeout_ms;
    int64_t shutdown_began;
    int64_t shutdown_returned;
    int64_t close_began;
    int64_t close_returned;
    bool has_callbacks;
    unsigned actors;      /* application threads that are still at work */
    uint64_t activity[3]; /* reports, by kind */

    struct trouble trouble[SHARDS_MAX];
    int64_t troubled_until; /* on any shard */
    unsigned mishaps;       /* faults of any kind on its network */
    int64_t first_mishap;   /* when */
    bool first_was_slight;  /* one lost renewal, or one lost resend of a waiter */
    int64_t reached;        /* when the store first answered it, or NEVER */
    int64_t last_arrival;   /* of its requests, where a session keeps them in order */
    struct listener *listener;
    struct loop *loop_to_free; /* after hf_close() */
    struct {
        unsigned wanted;      /* requests that are pending or held */
        int64_t wanted_until; /* when that last fell to 0 */
        int64_t told_busy;
    } names[NAMES_MAX];
};

struct world {
    /* The store. */
    bool has_batch;
    bool has_keep_waiting;
    unsigned shards; /* with more than one, it has shard_of() */
    unsigned batches_at_once;
    int64_t session_ms;       /* not 0 if claims last as long as a session, as on ZooKeeper */
    int64_t shortfall_ms;     /* it promises this much less than it is asked for */
    int64_t longest_lease_ms; /* it cuts longer ones short */
    int64_t poll_ms;          /* not 0 if it sends no wake-ups */
    bool wakes_grant;         /* a wake-up has the token */
    bool reserves_tokens;

    /* The faults. Odds are one in so many, or 0 for never. */
    int64_t calm_from;
    int64_t latency;
    unsigned message_odds;
    unsigned wake_odds;
    bool one_mishap_each;

    /* The applications. */
    unsigned common_names; /* the first of `names` */
    unsigned name_count;
    struct name *names[NAMES_MAX];
    unsigned client_count;
    struct client *clients[CLIENTS_MAX];
    unsigned request_count;
};

extern struct world world;

struct name *name_new(void);
struct name *name_find(const char *text);

/* Notes a fault that may affect the client's requests to a shard until then. */
void note_trouble(struct client *client, unsigned shard, int64_t until);

static inline bool is_exclusive_at(const struct row *row, int64_t time)
{
    return time < row->shared_from;
}

/* When the store stopped, or will stop, keeping others out. */
static inline int64_t row_end(const struct row *row)
{
    return least(row->expiry, row->ended);
}

#endif
