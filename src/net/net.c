#include "net/net.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/fork_gate.h"
#include "base/process.h"

/* getaddrinfo() has no deadline, so it runs on a thread that its caller can abandon. */
struct lookup {
    pthread_mutex_t mutex;
    struct hfi_parker parker;
    bool done;
    bool abandoned;
    int error;
    struct addrinfo *addresses;
    char port[8];
    char host[];
};

/* Bounds the threads that a silent name server can pile up. */
enum { ABANDONED_MAX = 8 };

/* Adds to the count of those threads, and returns it. A forked child has none of its parent's. */
static int count_abandoned(int change)
{
    static int count;
    static unsigned forks;
    hfi_process_lock();
    int result = count = (forks == hfi_forks() ? count : 0) + change;
    forks = hfi_forks();
    hfi_process_unlock();
    return result;
}

static void free_lookup(struct lookup *lookup)
{
    pthread_mutex_destroy(&lookup->mutex);
    free(lookup);
}

static void *look_up(void *arg)
{
    struct lookup *lookup = arg;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    hfi_hold_forks();
    lookup->error = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
    hfi_allow_forks();

    pthread_mutex_lock(&lookup->mutex);
    lookup->done = true;
    bool abandoned = lookup->abandoned;
    if (!abandoned)
        hfi_unpark(&lookup->parker);
    pthread_mutex_unlock(&lookup->mutex);
    if (abandoned) {
        if (lookup->error == 0)
            freeaddrinfo(lookup->addresses);
        free_lookup(lookup);
        count_abandoned(-1);
    }
    return NULL;
}

static hf_status finish_lookup(struct lookup *lookup, pthread_t thread, struct addrinfo **addresses,
                               const struct hfi_call *call)
{
    hf_status status = HF_OK;
    pthread_mutex_lock(&lookup->mutex);
    while (!lookup->done && (status = hfi_call_check(call)) == HF_OK)
        hfi_park(&lookup->parker, &lookup->mutex, call->deadline);
    lookup->abandoned = status != HF_OK;
    pthread_mutex_unlock(&lookup->mutex);
    if (status != HF_OK) {
        count_abandoned(1);
        pthread_detach(thread);
        return status;
    }
    pthread_join(thread, NULL);
    if (lookup->error != 0)
        status = hfi_fail(HF_UNAVAILABLE, "%s", gai_strerror(lookup->error));
    *addresses = lookup->addresses;
    free_lookup(lookup);
    return status;
}

hf_status hfi_resolve(const char *host, int port, struct addrinfo **addresses,
                      const struct hfi_call *call)
{
    char service[8];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo numeric = {.ai_socktype = SOCK_STREAM,
                               .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    if (getaddrinfo(host, service, &numeric, addresses) == 0)
        return HF_OK;
    if (count_abandoned(0) >= ABANDONED_MAX)
        return hfi_fail(HF_UNAVAILABLE, "cannot look up %s: the name server does not answer", host);

    struct lookup *lookup = calloc(1, sizeof *lookup + strlen(host) + 1);
    if (!lookup)
        return hfi_no_memory();
    pthread_mutex_init(&lookup->mutex, NULL);
    lookup->parker = hfi_parker_for(call);
    memcpy(lookup->port, service, sizeof service);
    memcpy(lookup->host, host, strlen(host) + 1);
    pthread_t thread;
    hf_status status = hfi_thread_start(&thread, "resolver", look_up, lookup);
    if (status == HF_OK)
        status = finish_lookup(lookup, thread, addresses, call);
    else
        free_lookup(lookup);
    return status == HF_OK ? HF_OK
                           : hfi_fail(status, "cannot look up %s: %s", host, hf_last_error());
}

hf_status hfi_socket(int family, int type, int *fd)
{
    hfi_opening_begin();
    *fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    hf_status status = *fd < 0 ? hfi_fail(HF_UNAVAILABLE, "socket: %m") : HF_OK;
    if (hfi_opening_end(*fd) == HF_OK)
        return status;
    close(*fd);
    *fd = -1;
    return HF_NO_MEMORY;
}

static hf_status connect_to(const struct sockaddr *address, socklen_t size, int *fd,
                            const struct hfi_call *call)
{
    hf_status status = hfi_socket(address->sa_family, SOCK_STREAM, fd);
    if (status != HF_OK)
        return status;
    int error = connect(*fd, address, size) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
        status = hfi_wait_fd(*fd, POLLOUT, call);
        getsockopt(*fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    }
    if (status == HF_OK && error == 0)
        return HF_OK;
    close(*fd);
    *fd = -1;
    errno = error;
    if (status == HF_OK)
        status = hfi_fail(error == EACCES ? HF_DENIED : HF_UNAVAILABLE, "%m");
    return hfi_fail_in(status, "connect");
}

hf_status hfi_connect_tcp(const char *host, int port, int *fd, const struct hfi_call *call)
{
    struct addrinfo *addresses;
    hf_status status = hfi_resolve(host, port, &addresses, call);
    if (status != HF_OK)
        return status;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        /* A silent address must leave time for the next. */
        struct hfi_call share = hfi_call_share(call, address->ai_next ? 2 : 1);
        status = connect_to(address->ai_addr, address->ai_addrlen, fd, &share);
        if (status != HF_UNAVAILABLE)
            break;
    }
    freeaddrinfo(addresses);
    if (status == HF_OK) {
        setsockopt(*fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        /* Keeps an idle connection in the tables of firewalls, and finds out if it is dead. */
        setsockopt(*fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
        setsockopt(*fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){15}, sizeof(int));
        setsockopt(*fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
        setsockopt(*fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){3}, sizeof(int));
    }
    return status;
}

hf_status hfi_connect_unix(const char *path, int *fd, const struct hfi_call *call)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return hfi_fail(HF_INVALID, "the socket's path is longer than the limit of %zu bytes",
                        sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path) + 1);
    return connect_to((const struct sockaddr *)&address, sizeof address, fd, call);
}

bool hfi_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) != 0;
}
