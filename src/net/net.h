/* Sockets that keep a deadline. They are non-blocking, close on exec, and are not kept by a
 * forked child. */
#ifndef HOLDFAST_NET_H
#define HOLDFAST_NET_H

#include <netdb.h>

#include "base/call.h"

/* getaddrinfo() for a stream socket. The caller frees the result with freeaddrinfo(). */
HFI_API hf_status hfi_resolve(const char *host, int port, struct addrinfo **addresses,
                              const struct hfi_call *call);

/* socket(), with those properties. */
HFI_API hf_status hfi_socket(int family, int type, int *fd);

/* Tries each of the host's addresses in turn. */
HFI_API hf_status hfi_connect_tcp(const char *host, int port, int *fd, const struct hfi_call *call);

HFI_API hf_status hfi_connect_unix(const char *path, int *fd, const struct hfi_call *call);

/* A failover can lead an address to another server while connections to the old one still work.
 * So a connection shows where its address leads for only this long after that was last checked,
 * when it is used for a lease of `lease_ms`. */
static inline int64_t hfi_address_ttl_ms(int64_t lease_ms)
{
    return hfi_min(lease_ms / 4, 10000);
}

/* Whether a socket that should be silent has something to read, such as its end. */
HFI_API bool hfi_readable(int fd);

#endif
