/* A client's state, and the steps that every call on it shares. */
#ifndef HOLDFAST_CLIENT_H
#define HOLDFAST_CLIENT_H

#include <limits.h>

#include "base/atomic.h"
#include "base/config.h"
#include "base/schedule.h"
#include "base/table.h"
#include "base/user.h"
#include "lock/wait.h"
#include "store/task.h"

/* A shard has a lane for locks and one for tasks. Shards past this many share lanes. */
enum { HFI_SHARDS_MAX = 64, HFI_LANES_MAX = 2 * HFI_SHARDS_MAX };

/* Something for the scheduler's thread to do. `fire` runs under the client's mutex, and does no
 * I/O. */
struct hfi_timer {
    struct hfi_heap_node node;
    void (*fire)(struct hfi_timer *timer, hfi_time now);
};

struct hf_client {
    /* Guards all of the client that changes. Never held across a store call or a callback. */
    pthread_mutex_t mutex;
    pthread_cond_t callback_done;
    unsigned forks;
    hf_client *next_closed;

    /* From here on, zeroed by hf_open(). These are then constant. */
    struct hfi_url *url;
    struct hfi_store *store;
    struct hfi_origin origin;
    char id[HFI_CLIENT_ID_LENGTH + 1];
    char host[HOST_NAME_MAX + 1 + HFI_USER_MAX + 1]; /* as in struct hfi_claim */
    size_t host_size;
    char who[HFI_USER_MAX + 1 + HOST_NAME_MAX + 1]; /* USER@HOST, for records of text */
    char program[HF_NAME_MAX + 1];                  /* the default label */
    int64_t pid;
    bool waits_for_store;
    uint64_t salt;                 /* random */
    struct hfi_log *log;           /* NULL without a log callback */
    struct hfi_reporter *reporter; /* NULL without on_activity */
    hf_cancel *shutdown;           /* fired by hf_shutdown() */
    hf_cancel *closing;            /* interrupts the requests of the client's own threads */

    uint64_t
        opening; /* differs each time that this memory is opened, and is 0 while it is closed */
    struct hfi_table entries; /* by name */
    struct hfi_table owners;  /* by owner and name */
    struct hfi_table waiters; /* by serial */
    struct hfi_table holds;   /* by serial */
    size_t queued_claims;     /* on locks */
    uint64_t releases_begun;  /* of those whose callers do not wait for them */

    struct hfi_sender *senders; /* of the tasks that are being added: see data/task_add.c */
    int64_t adds_begun;

    hfi_atomic_time outage_logged_at; /* see outage.h */

    struct hfi_schedule scheduler;
    bool firing; /* hfi_timers_fire() is about to run, so the scheduler need not be woken */
    struct hfi_wakeups *wakeups; /* if set, threads are woken once the mutex is unlocked */
    struct {
        struct hfi_timer timer;
        size_t waiters; /* that have an hf_cancel and no thread */
        uint64_t fired; /* hfi_cancels_fired() when they were last looked at */
    } cancels;

    struct hfi_lane *lanes[HFI_LANES_MAX]; /* the first always exists */
    size_t lane_count;                     /* none exists past this many */
    struct {
        size_t count;
        size_t coming;           /* how many are about to look for work */
        struct hfi_worker *idle; /* the latest to rest first */
        struct hfi_timer start_timer;
        size_t next_lane;
        bool stopping;
        struct hfi_parker *stopper;
        bool any_ended;
        pthread_t last_ended; /* it has joined the one before it, and has yet to be joined */
    } workers;
    struct {
        struct hfi_timer timer;
        bool due, running;
    } tidy;
    struct {
        struct hfi_inquiry *waiting;
        bool running;
    } inquiries; /* see inquiry.h */

    struct hfi_table watches;                     /* by serial */
    struct hfi_table watched;                     /* by name */
    struct hfi_watcher *watchers[HFI_SHARDS_MAX]; /* each is made on first use */

    struct hfi_schedule notifier;
    struct hfi_hold *_Atomic calling; /* whose on_lost is running */
    /* The hold, of another client, whose on_lost ours is waiting for. Under hfi_process_lock(). */
    const struct hfi_hold *awaited;

    hf_client_info info; /* its counters and histograms */
};

/* Refuses NULL, and the copy of a client in a forked child. */
hf_status hfi_client_check_process(const hf_client *client);

/* Also refuses a client that has been shut down. */
hf_status hfi_client_check(const hf_client *client);

/* Ends an operation on the store: notes that it answered, or puts its address in the message. */
hf_status hfi_client_finish(hf_client *client, hf_status status);

/* Whether a request that failed is worth sending once more. One on a dead connection fails quickly,
 * and the next gets a new connection. */
bool hfi_client_may_resend(const hf_client *client, hf_status status, const struct hfi_call *call);

/* Calls `function` with the store, the other arguments and the call, and once more if
 * hfi_client_may_resend() says so. Its value is the last status. */
#define HFI_ASK_WITH(client, call, function, ...)                                                  \
    __extension__({                                                                                \
        hf_status last_ = HF_OK;                                                                   \
        for (int sent_ = 0;                                                                        \
             sent_ == 0 || (sent_ == 1 && hfi_client_may_resend(client, last_, call)); sent_++)    \
            last_ = (function)((client)->store, ##__VA_ARGS__, call);                              \
        last_;                                                                                     \
    })

/* The same for one of the store's operations. */
#define HFI_ASK_STORE(client, call, operation, ...)                                                \
    HFI_ASK_WITH(client, call, (client)->store->ops->operation, ##__VA_ARGS__)

/* Renews holds of one kind, locks or tasks, as HFI_ASK_STORE() would. */
hf_status hfi_client_renew(hf_client *client, struct hfi_renewal *renewals, size_t count,
                           const struct hfi_call *call);

/* Refuses a store that has no task queues. */
hf_status hfi_client_check_tasks(const hf_client *client);

/* Refuses a store whose locks end with the process. */
hf_status hfi_client_check_detachable(const hf_client *client);

/* Copies the caller's options, which may be NULL or from another release, over the defaults in
 * `ours`. Both start with their size; `first_size` is the struct's size in the first release.
 *
 * A new field must not fall in the padding at the end of a released struct, which callers leave
 * unset. On 32-bit ARM hf_row_options has such padding, so its next field must be an int64_t. */
hf_status hfi_copy_options(void *ours, const void *theirs, size_t first_size);

static inline hf_status hfi_copy_lock_options(hf_lock_options *ours, const hf_lock_options *theirs)
{
    return hfi_copy_options(ours, theirs, offsetof(hf_lock_options, cancel) + sizeof(void *));
}

#define HFI_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

#endif
