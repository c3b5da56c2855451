/* Sockets that keep a deadline. They are non-blocking, and close on exec. */
#ifndef HOLDFAST_NET_H
#define HOLDFAST_NET_H

#include <netdb.h>

#include "core/call.h"

/* getaddrinfo() for a stream socket. The caller frees the result with freeaddrinfo(). */
HFI_API hf_status hfi_resolve(const char *host, int port, struct addrinfo **addresses,
                              const struct hfi_call *call);

/* Tries each of the host's addresses in turn. */
HFI_API hf_status hfi_connect_tcp(const char *host, int port, int *fd, const struct hfi_call *call);

HFI_API hf_status hfi_connect_unix(const char *path, int *fd, const struct hfi_call *call);

/* Whether a socket that should be silent has something to read, such as its end. */
HFI_API bool hfi_readable(int fd);

#endif
