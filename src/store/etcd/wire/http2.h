/* gRPC's use of HTTP/2, on one connection. Nothing here waits or locks: channel.h does that. */
#ifndef HOLDFAST_ETCD_HTTP2_H
#define HOLDFAST_ETCD_HTTP2_H

#include <nghttp2/nghttp2.h>

#include "base/clock.h"
#include "base/url.h"
#include "net/transport.h"
#include "store/etcd/wire/message.h"

/* One HTTP/2 stream. */
struct hfi_etcd_rpc {
    const struct hfi_etcd_method *method;
    bool streaming; /* more requests may follow the first */
    bool is_probe;  /* it serves the calls that are under way, so it is sent even while draining */
    struct hfi_etcd_buffer out, in;

    int32_t id;
    bool sent; /* the server may have it */
    bool ended;
    bool out_of_memory; /* which is why it ended */
    int http_status;
    int grpc_status; /* or -1 */
    char text[200];  /* the server's message or, without a gRPC status, why it ended */

    hfi_time began;
    uint64_t term; /* the latest that was known then, or 0 */
    struct hfi_etcd_rpc *prev, *next;
};

enum { HFI_ETCD_ADDRESS_SIZE = HFI_DNS_NAME_SIZE + 16 };

/* Writes host:port. */
void hfi_etcd_name_host(char address[HFI_ETCD_ADDRESS_SIZE], const struct hfi_host *host);

struct hfi_etcd_http2 {
    struct hfi_transport transport;
    char authority[HFI_ETCD_ADDRESS_SIZE];
    nghttp2_session *session;
    struct hfi_etcd_buffer out;
    struct hfi_etcd_rpc *rpcs; /* those that have not ended */
    hfi_time heard;            /* when the server last sent anything, or 0 */
    bool greeted;              /* its settings have come */
    bool draining;             /* it takes no new calls */
};

/* The caller has set `transport` and `authority`. A failure of open(), flush() or read() is the end
 * of the connection, which then needs close() all the same. */
hf_status hfi_etcd_http2_open(struct hfi_etcd_http2 *http2);
void hfi_etcd_http2_close(struct hfi_etcd_http2 *http2);

/* Writes what the socket will take. The rest stays in `out`. */
hf_status hfi_etcd_http2_flush(struct hfi_etcd_http2 *http2);
/* Reads some of what has come. */
hf_status hfi_etcd_http2_read(struct hfi_etcd_http2 *http2);

/* Queues a call whose `method`, `streaming` and `out` are set. `token` may be NULL. If that cannot
 * be done, the call ends unsent. */
void hfi_etcd_http2_start(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc,
                          const char *token);
/* Follows each addition to a streaming call's `out`. */
void hfi_etcd_http2_resume(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc);
/* Cancels a call, unless it has ended. The connection no longer refers to it. */
void hfi_etcd_http2_cancel(struct hfi_etcd_http2 *http2, struct hfi_etcd_rpc *rpc, const char *why);

#endif
