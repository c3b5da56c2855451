/* Makes libzookeeper_mt a fit guest in someone else's process (P8). Left alone, it logs to stderr,
 * reseeds random() and drand48(), takes signals on its threads, and leaks descriptors to exec(). */
#ifndef HOLDFAST_ZK_LIBZK_H
#define HOLDFAST_ZK_LIBZK_H

#include <zookeeper/zookeeper.h>

#include "base/call.h"
#include "base/url.h"

enum { ZK_ADDRESSES_MAX = 63, ZK_ADDRESS_SIZE = 80 };

/* The servers' numeric addresses. Given names, libzookeeper would look them up with no deadline,
 * and fail if any one did. */
struct zk_addresses {
    size_t count;
    int ports[ZK_ADDRESSES_MAX];
    char hosts[ZK_ADDRESSES_MAX][ZK_ADDRESS_SIZE];
};

/* Succeeds if any of the URL's hosts has an address. */
hf_status hfi_zk_resolve(const struct hfi_url *url, struct zk_addresses *addresses,
                         const struct hfi_call *call);

/* HF_UNAVAILABLE with the cause, which libzookeeper keeps to itself, if every server is plainly
 * down. One that accepts a connection, or is slow to refuse it, may be up. */
hf_status hfi_zk_probe(const struct zk_addresses *addresses, const struct hfi_call *call);

/* Makes a handle, which starts to connect. Call it on a thread that blocks all signals. */
hf_status hfi_zk_new_handle(const struct zk_addresses *addresses, int64_t lease_ms,
                            watcher_fn watcher, void *context, zhandle_t **handle);

/* Keeps the handle's socket from exec() and from forked children. Returns a copy for the caller to
 * close, or -1 if it has no socket just now. Shutting the copy down makes libzookeeper move on to
 * the next server. */
int hfi_zk_copy_socket(zhandle_t *handle, const struct zk_addresses *addresses);

#endif
