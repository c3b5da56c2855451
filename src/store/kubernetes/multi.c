/* A multi handle opens a socket pair for curl_multi_wakeup(). Older releases of libcurl do so
 * without close-on-exec, and none tells the numbers. But descriptors are given out lowest first, so
 * the numbers can be foreseen, and a wake-up then proves that they are the handle's. */
#include "store/kubernetes/multi.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fork.h"

/* Another thread can take the numbers in between. */
enum { ATTEMPTS = 8 };

static bool has_bytes(int fd, int queue)
{
    int size = 0;
    return ioctl(fd, queue, &size) == 0 && size > 0;
}

/* The byte that this leaves is never read, since nothing here waits in libcurl. */
static bool is_pair_of(CURLM *multi, const int pair[2])
{
    return !has_bytes(pair[0], SIOCINQ) && !has_bytes(pair[1], SIOCOUTQ) &&
           curl_multi_wakeup(multi) == CURLM_OK && has_bytes(pair[0], SIOCINQ) &&
           has_bytes(pair[1], SIOCOUTQ);
}

static bool keep_from_children(int fd)
{
    return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && hfi_register_descriptor(fd, fd) == HF_OK;
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

CURLM *hfi_kube_multi_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    for (int attempt = 1;; attempt++) {
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
            return NULL;
        close(pair[0]);
        close(pair[1]);
        CURLM *multi = curl_multi_init();
        if (!multi)
            return NULL;
        bool found = is_pair_of(multi, pair);
        /* A release that never shows such a pair has an eventfd or a pipe, with close-on-exec. */
        if (found ? keep_from_children(pair[0]) && keep_from_children(pair[1])
                  : attempt == ATTEMPTS)
            return multi;
        curl_multi_cleanup(multi);
        if (found)
            return NULL;
    }
}
