/* A connection to one member, shared by any number of threads.
 *
 * Of the threads that wait, one reads the socket and the others are parked. While an answer is
 * overdue, they probe the member with a request that it answers by itself. That tells a slow
 * cluster from a member that is silent or has lost its leader, either of which ends the channel. */
#ifndef HOLDFAST_ETCD_CHANNEL_H
#define HOLDFAST_ETCD_CHANNEL_H

#include "base/call.h"
#include "store/etcd/wire/http2.h"
#include "store/etcd/wire/request.h"

struct hfi_etcd_channel;

struct hfi_etcd_route {
    struct hfi_host host;
    const struct hfi_tls_client *tls;
    bool has_others;    /* there are other members to turn to */
    int64_t silence_ms; /* how long it may leave a probe unanswered, if it is quick to connect */
};

/* Connects and waits for the server's greeting. The caller gets the first reference. */
hf_status hfi_etcd_channel_open(const struct hfi_etcd_route *route,
                                struct hfi_etcd_channel **channel, const struct hfi_call *call);
void hfi_etcd_channel_retain(struct hfi_etcd_channel *channel);
/* NULL is allowed. */
void hfi_etcd_channel_release(struct hfi_etcd_channel *channel);

/* Whether it takes new calls. This notices a connection that was closed while it was idle. */
bool hfi_etcd_channel_works(struct hfi_etcd_channel *channel);

/* Stops using the member. Streams end, and requests that are under way may still be answered. */
void hfi_etcd_channel_leave(struct hfi_etcd_channel *channel);

/* Makes one attempt at each of the requests, and sets their outcomes. `token` may be NULL. */
void hfi_etcd_channel_exchange(struct hfi_etcd_channel *channel,
                               struct hfi_etcd_request *const *requests, size_t count,
                               const char *token, const struct hfi_call *call);

/* A streaming call, in the caller's memory. These are as in wire.h. */
void hfi_etcd_channel_begin(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                            const char *token);
hf_status hfi_etcd_channel_send(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                                const void *message);
/* The response, or the failure, goes to `outcome`. */
void hfi_etcd_channel_receive(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                              struct hfi_etcd_request *outcome, const struct hfi_call *call);
/* Cancels the call and frees its buffers. It may be repeated. */
void hfi_etcd_channel_end(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                          const char *why);

#endif
