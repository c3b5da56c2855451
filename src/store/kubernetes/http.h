/* One HTTPS connection to the API server, for one exchange at a time.
 *
 * The socket is holdfast's own, and libcurl only speaks TLS and HTTP on it. So libcurl never
 * resolves, waits or reconnects, and no proxy or redirect can lead the token elsewhere. */
#ifndef HOLDFAST_KUBE_HTTP_H
#define HOLDFAST_KUBE_HTTP_H

#include "store/kubernetes/kube.h"

struct kube_connection;

struct kube_response {
    long code;             /* 0 until the headers have all come */
    int64_t date_s;        /* 0 without a Date */
    int64_t retry_after_s; /* 0 without a Retry-After */
    bool complete;
    char *body; /* what has come, less what hfi_kube_http_consume() took; may be NULL */
    size_t size;
};

hf_status hfi_kube_http_connect(const struct kube_address *address,
                                struct kube_connection **connection, const struct hfi_call *call);
void hfi_kube_http_close(struct kube_connection *connection);

/* Whether another exchange can begin. */
bool hfi_kube_http_is_reusable(const struct kube_connection *connection);

/* `body` and `token` may be NULL. Nothing is sent until hfi_kube_http_advance(). */
hf_status hfi_kube_http_begin(struct kube_connection *connection, const char *method,
                              const char *path, const char *body, const char *token);

/* Goes on until more of the response has come. If the call ends first, that is HF_BUSY, and the
 * exchange can be taken up again. */
hf_status hfi_kube_http_advance(struct kube_connection *connection, const struct hfi_call *call);

const struct kube_response *hfi_kube_http_response(const struct kube_connection *connection);

/* Drops the start of the body. */
void hfi_kube_http_consume(struct kube_connection *connection, size_t size);

#endif
