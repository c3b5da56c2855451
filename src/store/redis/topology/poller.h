/* A thread that sleeps on connections of its own, as the listener's and the tracker's do. */
#ifndef HOLDFAST_REDIS_POLLER_H
#define HOLDFAST_REDIS_POLLER_H

#include <poll.h>

#include "base/call.h"

struct hfi_redis_poller {
    bool started;
    pthread_t thread;
    hf_cancel *stop;
    int nudge; /* an eventfd: there is new work, or it is time to stop */
};

#define HFI_REDIS_POLLER_INIT                                                                      \
    {                                                                                              \
        .nudge = -1                                                                                \
    }

/* Starts the thread unless it is running, and returns whether it is now. */
bool hfi_redis_poller_start(struct hfi_redis_poller *poller, const char *name, void *(*run)(void *),
                            void *arg);
/* Stops and joins the thread, if it was started, and frees the rest. */
void hfi_redis_poller_end(struct hfi_redis_poller *poller);

enum { HFI_REDIS_POLLED_MAX = 63 };

/* The sockets for one sleep. It starts zeroed. */
struct hfi_redis_sockets {
    nfds_t count;
    bool overflowed;
    struct pollfd fds[HFI_REDIS_POLLED_MAX + 1]; /* with room for the nudge */
};

void hfi_redis_sockets_add(struct hfi_redis_sockets *sockets, int fd);

/* Sleeps until a socket may be readable, a nudge, or `until`. Returns whether it was nudged. */
bool hfi_redis_poller_sleep(struct hfi_redis_poller *poller, struct hfi_redis_sockets *sockets,
                            hfi_time until);

#endif
