/* Talking to an etcd cluster: gRPC on one connection to one member at a time.
 *
 * Any number of threads share the connection, and one of those that wait reads for them all, so the
 * wire has no thread of its own. It connects and logs in when needed, and leaves a member that is
 * dead, silent or without a leader. It makes the store's calls to hfi_reached(), hfi_connected(),
 * hfi_reconnected() and hfi_count_round_trip(), with no mutex of its own held. */
#ifndef HOLDFAST_ETCD_WIRE_H
#define HOLDFAST_ETCD_WIRE_H

#include "etcd.pb-c.h"
#include "store/etcd/wire/request.h"
#include "store/store.h"

struct hfi_etcd_wire;

/* Takes the URL's hosts, credentials and parameters for TLS, but not its path. It does no I/O. */
hf_status hfi_etcd_wire_open(struct hfi_store *store, struct hfi_url *url,
                             struct hfi_etcd_wire **wire);
/* Once no call is running and every stream is closed. NULL is allowed. */
void hfi_etcd_wire_close(struct hfi_etcd_wire *wire);

/* How often it has replaced its connection. Each time, it also calls hfi_tidy_soon(). */
unsigned hfi_etcd_reconnections(struct hfi_etcd_wire *wire);

/* Sends the requests together and waits for them all. etcd runs them in any order. Returns the
 * status, and sets the message, of the first that failed; the others may still have replies. */
hf_status hfi_etcd_call_all(struct hfi_etcd_wire *wire, struct hfi_etcd_request *requests,
                            size_t count, const struct hfi_call *call);

static inline hf_status hfi_etcd_call(struct hfi_etcd_wire *wire, struct hfi_etcd_request *request,
                                      const struct hfi_call *call)
{
    return hfi_etcd_call_all(wire, request, 1, call);
}

/* hfi_etcd_call_all() for keep-alives. A leader that has been deposed answers those until it finds
 * out, so the last request must need a majority: a write, or a read that is not `serializable`. A
 * keep-alive succeeds only if that request does, in the same term. Its lease then lasts for the
 * reply's ttl from when this was called; a ttl of 0 means that the lease is gone. */
hf_status hfi_etcd_keep_alive(struct hfi_etcd_wire *wire, struct hfi_etcd_request *requests,
                              size_t count, const struct hfi_call *call);

/* A Watch stream. One thread may receive while others send. Once it has failed, close it and open
 * another, which goes to a member that works, with a token that does. */
struct hfi_etcd_stream;

hf_status hfi_etcd_stream_open(struct hfi_etcd_wire *wire, struct hfi_etcd_stream **stream,
                               const struct hfi_call *call);
/* Never waits. A failure ends the stream, so the receiver learns of it too. */
hf_status hfi_etcd_stream_send(struct hfi_etcd_stream *stream, const Hfi__WatchRequest *request);
/* Waits for a response, to be freed with hfi_etcd_free(). If the call's deadline comes first, that
 * is HF_OK with NULL. After HF_CANCELLED the stream still works. */
hf_status hfi_etcd_stream_receive(struct hfi_etcd_stream *stream, Hfi__WatchResponse **response,
                                  const struct hfi_call *call);
/* Once no other thread is using it. It never waits. NULL is allowed. */
void hfi_etcd_stream_close(struct hfi_etcd_stream *stream);

/* For diagnose(). Asks each of the URL's endpoints for its status, on a connection of its own, and
 * warns of those that fail or belong to another cluster. `visit` gets each status that came. */
typedef void (*hfi_etcd_status_fn)(void *arg, const char *endpoint,
                                   const Hfi__StatusResponse *status);
void hfi_etcd_survey(struct hfi_etcd_wire *wire, hfi_etcd_status_fn visit, void *visit_arg,
                     hf_warning_fn warn, void *warn_arg, const struct hfi_call *call);

#endif
