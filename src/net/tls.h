/* TLS over a non-blocking socket. The module "tls" exports this table as hfi_tls_openssl. */
#ifndef HOLDFAST_TLS_H
#define HOLDFAST_TLS_H

#include <stdbool.h>

#include "base/error.h"

/* A read this large leaves nothing behind that poll() could not see. */
enum { HFI_TLS_RECORD_MAX = 16384 };

/* The strings may be NULL, and must outlive the context. */
struct hfi_tls_options {
    const char *cacert;     /* in place of the system's authorities */
    const char *cert;       /* the client's chain */
    const char *key;        /* by default in the same file */
    const char *servername; /* in place of each host's own name */
    const char *protocol;   /* to ask for by ALPN, with its length in front, as in "\2h2" */
    bool verify;
};

struct hfi_tls_context;
struct hfi_tls_session;

/* A certificate that either side refuses is HF_DENIED. */
struct hfi_tls {
    const char *version; /* HF_VERSION */
    hf_status (*new_context)(const struct hfi_tls_options *options,
                             struct hfi_tls_context **context);
    void (*free_context)(struct hfi_tls_context *context);

    /* A session that is set needs end(), even after a failure. Neither closes the socket. */
    hf_status (*begin)(struct hfi_tls_context *context, int fd, const char *host,
                       struct hfi_tls_session **session);
    void (*end)(struct hfi_tls_session *session);

    /* Sets *events to what to poll for before calling it again, or to 0 when it is complete. */
    hf_status (*handshake)(struct hfi_tls_session *session, short *events);
    /* These lower *size to what they moved, and set *events to what to poll for next. */
    hf_status (*read)(struct hfi_tls_session *session, char *bytes, size_t *size, short *events);
    hf_status (*write)(struct hfi_tls_session *session, const char *bytes, size_t *size,
                       short *events);
};

#endif
