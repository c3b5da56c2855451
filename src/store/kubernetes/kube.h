/* The Kubernetes store. A lock is a Lease, by the rules of client-go's leader election: every write
 * is a compare-and-swap, and the server expires nothing. From the bottom up:
 *
 *   multi, http     a connection, and one exchange on it
 *   api             requests: the token, Retry-After, and what a refusal means
 *   names, clocks   a lock's object name; the server's clock and this boot's
 *   lease, edit     reading one version of a Lease, and writing the next
 *   known           the latest version of each Lease in use, and since when it has stood
 *   leases, follow  reads and writes, and the watch, which both keep that up to date
 *   expiry          when a hold is certainly over
 *   claim, hold, admin, health, store    the store's operations */
#ifndef HOLDFAST_KUBE_H
#define HOLDFAST_KUBE_H

#include <limits.h>

#include "store/login.h"

/* With their NULs. */
enum { KUBE_NAME_SIZE = 254, KUBE_NAMESPACE_SIZE = 64, KUBE_CLOCK_SIZE = 17 };

struct kube_address {
    char host[HFI_DNS_NAME_SIZE];
    int port;
    char space[KUBE_NAMESPACE_SIZE];                  /* the cluster's namespace */
    char ca[PATH_MAX], cert[PATH_MAX], key[PATH_MAX]; /* empty if not given */
};

/* The watch. See follow.h. */
struct kube_stream {
    bool started, stopping;
    pthread_t thread;
    struct hfi_parker parker;
    hf_cancel *interrupt;      /* ends the request under way, if there is one */
    bool wanted;               /* a Lease is being followed */
    char only[KUBE_NAME_SIZE]; /* that Lease, or empty if there are several */
    uint64_t epoch;            /* rises whenever changes may have been missed */
    bool live;                 /* changes are arriving */
    hfi_time next_probe;
    char refusal[HFI_MESSAGE_SIZE]; /* why the server denies the watch, or empty */
};

struct kube_store {
    struct hfi_store base;
    struct kube_address address;
    struct hfi_login *login;
    struct hfi_pool pool;
    char clock[KUBE_CLOCK_SIZE];     /* see clocks.h */
    hfi_atomic_int64 server_boot_ms; /* the server's wall clock when hfi_now() was 0 */
    hfi_atomic_time quiet_until;     /* from Retry-After */
    hfi_atomic_uint64 refused_token; /* a hash of one that got 401 ... */
    hfi_atomic_time refused_until;   /* ... and is not sent again before this */

    pthread_mutex_t mutex; /* guards the rest */
    struct kube_known *known;
    size_t sweep_at; /* the count of those at which the unused ones are dropped */
    struct kube_stream stream;
};

static inline struct kube_store *hfi_kube_of(struct hfi_store *store)
{
    return (struct kube_store *)store;
}

#endif
