/* The bytes of a connected socket, with or without TLS. */
#ifndef HOLDFAST_TRANSPORT_H
#define HOLDFAST_TRANSPORT_H

#include "net/tls.h"

/* What a store's connections share. Both are NULL without TLS. */
struct hfi_tls_client {
    const struct hfi_tls *module;
    struct hfi_tls_context *context;
};

struct hfi_transport {
    int fd; /* or -1 */
    const struct hfi_tls *tls;
    struct hfi_tls_session *session;
};

/* Takes the next step of a TLS handshake with `host`. It sets *events to what to poll for before
 * the next, or to 0 after the last. */
HFI_API hf_status hfi_transport_handshake(struct hfi_transport *transport,
                                          const struct hfi_tls_client *client, const char *host,
                                          short *events);

/* These two are as in struct hfi_tls: they never wait. */
HFI_API hf_status hfi_transport_write(struct hfi_transport *transport, const char *bytes,
                                      size_t *size, short *events);
HFI_API hf_status hfi_transport_read(struct hfi_transport *transport, char *bytes, size_t *size,
                                     short *events);

HFI_API void hfi_transport_close(struct hfi_transport *transport);

#endif
