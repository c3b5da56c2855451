/* bench-delay PORT SERVER_PORT ROUND_TRIP_US: a loopback proxy that delays each direction by half
 * of the round trip. It delays without throttling, as a network does. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "bench.h"

enum { FD_MAX = 4096 };

/* Every chunk has the same delay, so one list keeps them in the order in which they fall due. */
struct chunk {
    struct chunk *next;
    int64_t due;
    int from;
    size_t size; /* 0: that side has closed */
    char bytes[];
};

static struct chunk *first, *last;
static int other_side[FD_MAX];
static bool ended[FD_MAX];
static int poller;

static void watch(int fd)
{
    if (fd < 0 || fd >= FD_MAX ||
        epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) != 0)
        err(1, "cannot watch a descriptor");
}

static struct sockaddr_in loopback(const char *port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)number(port)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void admit(int listener, const struct sockaddr_in *server)
{
    int sides[] = {accept(listener, NULL, NULL), socket(AF_INET, SOCK_STREAM, 0)};
    for (int i = 0; i < 2; i++) {
        watch(sides[i]);
        other_side[sides[i]] = sides[!i];
        ended[sides[i]] = false;
        setsockopt(sides[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    if (connect(sides[1], (const struct sockaddr *)server, sizeof *server) != 0)
        err(1, "connect");
}

static void take_in(int fd, int64_t due)
{
    static char bytes[65536];
    ssize_t got = recv(fd, bytes, sizeof bytes, 0);
    size_t size = got > 0 ? (size_t)got : 0;
    if (size == 0)
        epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
    struct chunk *chunk = allocate(1, sizeof *chunk + size);
    *chunk = (struct chunk){.due = due, .from = fd, .size = size};
    memcpy(chunk->bytes, bytes, size);
    *(first ? &last->next : &first) = chunk;
    last = chunk;
}

static void pass_on(const struct chunk *chunk)
{
    int to = other_side[chunk->from];
    if (chunk->size > 0) {
        send(to, chunk->bytes, chunk->size, MSG_NOSIGNAL);
    } else if (ended[to]) {
        close(chunk->from);
        close(to);
    } else {
        ended[chunk->from] = true;
        shutdown(to, SHUT_WR);
    }
}

/* Setting the timer also clears it. */
static void set_timer(int timer, int64_t when)
{
    const int64_t second = 1000 * MILLISECOND;
    struct itimerspec setting = {.it_value = {when / second, when % second}};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(64, "usage: bench-delay PORT SERVER_PORT ROUND_TRIP_US");
    struct sockaddr_in own = loopback(argv[1]);
    struct sockaddr_in server = loopback(argv[2]);
    int64_t delay = number(argv[3]) * MICROSECOND / 2;

    poller = epoll_create1(0);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&own, sizeof own) != 0 || listen(listener, 1024) != 0)
        err(1, "cannot listen on port %s", argv[1]);
    watch(timer);
    watch(listener);

    for (int64_t set_for = 0;;) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, -1);
        int64_t due = now_ns() + delay;
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == listener)
                admit(listener, &server);
            else if (events[i].data.fd != timer)
                take_in(events[i].data.fd, due);
        }
        for (struct chunk *chunk; (chunk = first) && chunk->due <= now_ns(); free(chunk)) {
            first = chunk->next;
            pass_on(chunk);
        }
        if (set_for != (first ? first->due : 0)) {
            set_for = first ? first->due : 0;
            set_timer(timer, set_for);
        }
    }
}
