#include "store/redis/topology/poller.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/process.h"

enum { UNPOLLED_MS = 10 };

bool hfi_redis_poller_start(struct hfi_redis_poller *poller, const char *name, void *(*run)(void *),
                            void *arg)
{
    if (poller->nudge < 0)
        poller->nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!poller->started && poller->nudge >= 0 &&
        (poller->stop || hf_cancel_new(&poller->stop) == HF_OK))
        poller->started = hfi_thread_start(&poller->thread, name, run, arg) == HF_OK;
    return poller->started;
}

void hfi_redis_poller_end(struct hfi_redis_poller *poller)
{
    if (poller->started) {
        hf_cancel_fire(poller->stop);
        eventfd_write(poller->nudge, 1);
        pthread_join(poller->thread, NULL);
    }
    if (poller->nudge >= 0)
        close(poller->nudge);
    hf_cancel_free(poller->stop);
}

void hfi_redis_sockets_add(struct hfi_redis_sockets *sockets, int fd)
{
    if (sockets->count < HFI_REDIS_POLLED_MAX)
        sockets->fds[sockets->count++] = (struct pollfd){fd, POLLIN, 0};
    else
        sockets->overflowed = true;
}

bool hfi_redis_poller_sleep(struct hfi_redis_poller *poller, struct hfi_redis_sockets *sockets,
                            hfi_time until)
{
    struct pollfd *nudge = &sockets->fds[sockets->count];
    *nudge = (struct pollfd){poller->nudge, POLLIN, 0};
    int64_t ms = hfi_max(until - hfi_now() + HFI_MS - 1, 0) / HFI_MS;
    poll(sockets->fds, sockets->count + 1,
         (int)(sockets->overflowed ? hfi_min(ms, UNPOLLED_MS) : ms));
    return nudge->revents && eventfd_read(poller->nudge, &(eventfd_t){0}) == 0;
}
