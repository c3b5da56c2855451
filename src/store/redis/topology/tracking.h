/* The tracker's thread. It keeps a link, which is a RESP3 connection with CLIENT TRACKING on, to
 * each primary that has a watched key. A key that is read there is tracked: the server pushes one
 * invalidation at its next change, and then forgets it until it is read again. */
#ifndef HOLDFAST_REDIS_TRACKING_H
#define HOLDFAST_REDIS_TRACKING_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "store/redis/topology/poller.h"
#include "store/redis/wire/state.h"

struct hfi_redis_tracked {
    UT_hash_handle hh;
    bool watched; /* if not, the thread removes it */
    bool wanted;  /* it is to be read, so that the server tracks it */
    bool tracked; /* its next change will be pushed */
    bool refused; /* this user may not read it */

    /* The thread's own. */
    struct hfi_redis_link *link;           /* where it was last read, or NULL */
    bool reading;                          /* that read awaits its reply */
    struct hfi_redis_tracked *prev, *next; /* among the link's that do */

    char *name; /* points into `key`'s block */
    char key[];
};

struct hfi_redis_tracker {
    struct hfi_redis *redis;
    pthread_mutex_t mutex;
    struct hfi_redis_tracked *keys; /* only the thread removes them */
    struct hfi_redis_poller poller;
    struct hfi_redis_link *links; /* the thread's own: one for each node that has had a key */
};

void *hfi_redis_run_tracking(void *tracker);

#endif
