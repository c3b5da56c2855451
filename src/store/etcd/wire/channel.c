#include "store/etcd/wire/channel.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <utlist.h>

#include "net/net.h"
#include "store/etcd/wire/errors.h"

enum {
    PROBE_MS = 250,         /* how long a request waits before a probe, and between two */
    STREAM_PROBE_MS = 2000, /* the same for a stream, to which silence is usual */
    STUCK_MS = 1000         /* a call that times out after this long casts doubt on the member */
};

struct waiter {
    struct hfi_etcd_rpc *rpcs; /* none for the greeting */
    size_t count;
    hfi_time since;
    struct hfi_parker parker;
    struct waiter *prev, *next;
};

struct hfi_etcd_channel {
    atomic_size_t references;
    bool has_others;
    int64_t silence_ms;

    pthread_mutex_t mutex; /* for the rest */
    struct hfi_etcd_http2 http2;
    hf_status status; /* HF_OK until the connection is of no more use */
    char failure[sizeof((struct hfi_etcd_rpc *)0)->text];
    bool reading; /* a thread is waiting on the socket */
    struct waiter *parked;
    hfi_time asked;  /* when the first request since `heard` was sent */
    hfi_time served; /* when a request, other than a probe, last succeeded */
    uint64_t term;
    bool probing;
    hfi_time probed; /* when the last probe ended */
    struct hfi_etcd_rpc probe;
};

static bool is_streaming(const struct waiter *waiter)
{
    return waiter->count > 0 && waiter->rpcs->streaming;
}

static bool is_served(const struct hfi_etcd_channel *channel, const struct waiter *waiter)
{
    if (waiter->count == 0)
        return channel->http2.greeted || channel->status != HF_OK;
    if (is_streaming(waiter) && hfi_etcd_has_message(&waiter->rpcs->in))
        return true;
    for (size_t i = waiter->count; i > 0; i--)
        if (!waiter->rpcs[i - 1].ended)
            return false;
    return true;
}

static void free_buffers(struct hfi_etcd_rpc *rpc)
{
    hfi_etcd_buffer_free(&rpc->out);
    hfi_etcd_buffer_free(&rpc->in);
}

/* Ends the channel, unless `status` is HF_OK. Shutting the socket down wakes the reader. */
static void note(struct hfi_etcd_channel *channel, hf_status status)
{
    if (status == HF_OK || channel->status != HF_OK)
        return;
    channel->status = status;
    snprintf(channel->failure, sizeof channel->failure, "%s", hf_last_error());
    channel->http2.draining = true;
    while (channel->http2.rpcs)
        hfi_etcd_http2_cancel(&channel->http2, channel->http2.rpcs, channel->failure);
    shutdown(channel->http2.transport.fd, SHUT_RDWR);
}

static void flush(struct hfi_etcd_channel *channel)
{
    if (channel->status == HF_OK)
        note(channel, hfi_etcd_http2_flush(&channel->http2));
}

/* Probes */

static void begin_probe(struct hfi_etcd_channel *channel)
{
    const Hfi__MemberListRequest request = HFI__MEMBER_LIST_REQUEST__INIT;
    channel->probe =
        (struct hfi_etcd_rpc){.method = hfi_etcd_method_of(&request), .is_probe = true};
    channel->probed = hfi_now();
    if (hfi_etcd_pack(&channel->probe.out, &request) != HF_OK)
        return;
    channel->probing = true;
    hfi_etcd_http2_start(&channel->http2, &channel->probe, NULL);
    flush(channel);
}

/* A request that a member has passed on to the old leader is lost, and etcd would take 7 s to say
 * so. */
static void drop_requests_of_old_terms(struct hfi_etcd_channel *channel)
{
    struct hfi_etcd_rpc *rpc, *next;
    DL_FOREACH_SAFE(channel->http2.rpcs, rpc, next)
    {
        if (!rpc->term)
            rpc->term = channel->term;
        if (!rpc->streaming && rpc->term < channel->term &&
            hfi_after(rpc->began, PROBE_MS) <= hfi_now())
            hfi_etcd_http2_cancel(&channel->http2, rpc, "etcd's leader changed");
    }
    flush(channel);
}

static void note_term(struct hfi_etcd_channel *channel, const void *response)
{
    if (response && hfi_etcd_header_of(response)->raft_term > channel->term)
        channel->term = hfi_etcd_header_of(response)->raft_term;
}

static void condemn_if_silent(struct hfi_etcd_channel *channel)
{
    /* The answer may be there, if it is this process that was held up. */
    if (!hfi_readable(channel->http2.transport.fd))
        note(channel, hfi_fail(HF_UNAVAILABLE, "timed out: the server has gone silent"));
}

static void end_probe(struct hfi_etcd_channel *channel)
{
    struct hfi_etcd_rpc *probe = &channel->probe;
    channel->probing = false;
    channel->probed = hfi_now();
    struct hfi_etcd_request outcome = {0};
    if (probe->grpc_status > 0)
        hfi_etcd_refused(&outcome, probe->grpc_status, probe->text);
    else if (probe->grpc_status == 0)
        hfi_etcd_unpack(&probe->in, probe->method->response, &outcome.reply);
    free_buffers(probe);
    if (outcome.error == HFI_ETCD_NO_LEADER)
        note(channel, outcome.status);
    /* After a GOAWAY no probe can be sent, so silence alone must tell. */
    if (probe->grpc_status < 0 &&
        channel->probed >= hfi_after(channel->http2.heard, channel->silence_ms))
        condemn_if_silent(channel);
    note_term(channel, outcome.reply);
    hfi_etcd_free(outcome.reply);
    drop_requests_of_old_terms(channel);
}

/* Probes the member or gives it up, if it is time to. Returns when to call again. */
static hfi_time check_member(struct hfi_etcd_channel *channel, const struct waiter *waiter)
{
    hfi_time now = hfi_now(), heard = channel->http2.heard;
    if (waiter->count == 0)
        return HFI_NEVER;
    /* With nowhere else to go, a stream sends no probes. It still looks in, because its call may be
     * ended while it reads the socket. */
    if (is_streaming(waiter) && !channel->has_others)
        return hfi_after(now, STREAM_PROBE_MS);
    if (!channel->probing) {
        hfi_time since =
            channel->asked > heard ? hfi_min(channel->asked, waiter->since) : waiter->since;
        hfi_time due = is_streaming(waiter)
                           ? hfi_after(hfi_max(heard, channel->probed), STREAM_PROBE_MS)
                           : hfi_after(hfi_max(since, channel->probed), PROBE_MS);
        if (now < due)
            return due;
        begin_probe(channel);
    }
    if (now >= hfi_after(hfi_max(channel->probe.began, heard), channel->silence_ms))
        condemn_if_silent(channel);
    return hfi_after(now, PROBE_MS / 2);
}

/* Waiting */

/* Follows anything that may have ended a call. */
static void settle(struct hfi_etcd_channel *channel)
{
    if (channel->probing && channel->probe.ended)
        end_probe(channel);
    if (channel->http2.draining) {
        struct hfi_etcd_rpc *rpc, *next;
        DL_FOREACH_SAFE(channel->http2.rpcs, rpc, next)
        {
            if (rpc->streaming)
                hfi_etcd_http2_cancel(&channel->http2, rpc, "the connection is being closed");
        }
        /* Nothing more will come that could wake the reader. */
        if (!channel->http2.rpcs && channel->status == HF_OK)
            note(channel, hfi_fail(HF_UNAVAILABLE, "the connection was closed"));
    }
    struct waiter *waiter;
    DL_FOREACH(channel->parked, waiter)
    {
        if (is_served(channel, waiter))
            hfi_unpark(&waiter->parker);
    }
}

static void read_some(struct hfi_etcd_channel *channel)
{
    if (channel->status == HF_OK)
        note(channel, hfi_etcd_http2_read(&channel->http2));
}

/* Waits once for something to happen, as the reader if there is none. */
static void wait_once(struct hfi_etcd_channel *channel, struct waiter *waiter,
                      const struct hfi_call *call)
{
    bool reads = !channel->reading, writes = hfi_etcd_buffer_size(&channel->http2.out) > 0;
    if (!reads && !writes) {
        DL_APPEND(channel->parked, waiter);
        hfi_park(&waiter->parker, &channel->mutex, call->deadline);
        DL_DELETE(channel->parked, waiter);
        return;
    }
    /* One that only writes cannot be unparked, so it looks again soon. */
    struct hfi_call slice = reads ? *call : hfi_call_slice(call, 10);
    channel->reading |= reads;
    pthread_mutex_unlock(&channel->mutex);
    hfi_wait_fd(channel->http2.transport.fd, (short)(reads * POLLIN | writes * POLLOUT), &slice);
    pthread_mutex_lock(&channel->mutex);
    if (reads) {
        channel->reading = false;
        read_some(channel);
    }
    if (writes)
        flush(channel);
    settle(channel);
}

static void pass_on_reading(struct hfi_etcd_channel *channel)
{
    /* One that is served comes here too, once it wakes. */
    if (!channel->reading && channel->parked)
        hfi_unpark(&channel->parked->prev->parker);
}

static hf_status await(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpcs, size_t count,
                       const struct hfi_call *call)
{
    struct waiter waiter = {rpcs, count, hfi_now(), .parker = hfi_parker_for(call)};
    hf_status status = HF_OK;
    while (!is_served(channel, &waiter) && (status = hfi_call_check(call)) == HF_OK) {
        struct hfi_call slice = *call;
        slice.deadline = hfi_min(call->deadline, check_member(channel, &waiter));
        if (channel->http2.draining)
            settle(channel);
        if (!is_served(channel, &waiter))
            wait_once(channel, &waiter, &slice);
    }
    pass_on_reading(channel);
    return status;
}

/* The connection */

static hf_status secure(struct hfi_transport *transport, const struct hfi_etcd_route *route,
                        const struct hfi_call *call)
{
    hf_status status = HF_OK;
    for (short events = POLLOUT; status == HF_OK && events;) {
        status = hfi_wait_fd(transport->fd, events, call);
        if (status == HF_OK)
            status = hfi_transport_handshake(transport, route->tls, route->host.name, &events);
    }
    if (status == HF_OK)
        return HF_OK;
    bool refused = status == HF_UNAVAILABLE && hfi_now() < call->deadline;
    return hfi_fail(status, "TLS handshake: %s%s", hf_last_error(),
                    refused ? "; if the server has no TLS, the scheme is etcd://" : "");
}

static hf_status greet(struct hfi_etcd_channel *channel, const struct hfi_call *call)
{
    pthread_mutex_lock(&channel->mutex);
    flush(channel);
    hf_status status = await(channel, NULL, 0, call);
    if (status == HF_OK && channel->status != HF_OK) {
        bool unexplained = channel->status == HF_UNAVAILABLE && !channel->http2.greeted;
        status = hfi_fail(channel->status, "%s%s", channel->failure,
                          !unexplained ? ""
                          : channel->http2.transport.session
                              ? "; is this etcd's client port?"
                              : "; is this etcd's client port, and if it has TLS, is the scheme "
                                "etcds://?");
    }
    pthread_mutex_unlock(&channel->mutex);
    return status;
}

hf_status hfi_etcd_channel_open(const struct hfi_etcd_route *route,
                                struct hfi_etcd_channel **channel, const struct hfi_call *call)
{
    *channel = NULL;
    struct hfi_etcd_channel *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->references = 1;
    made->has_others = route->has_others;
    pthread_mutex_init(&made->mutex, NULL);
    struct hfi_etcd_http2 *http2 = &made->http2;
    const struct hfi_host *host = &route->host;
    hfi_etcd_name_host(http2->authority, host);
    http2->transport.fd = -1;

    hfi_time began = hfi_now();
    hf_status status = hfi_connect_tcp(host->name, host->port, &http2->transport.fd, call);
    if (status == HF_OK && route->tls->module)
        status = secure(&http2->transport, route, call);
    if (status == HF_OK)
        status = hfi_etcd_http2_open(http2);
    if (status == HF_OK)
        status = greet(made, call);
    if (status != HF_OK) {
        hfi_etcd_channel_release(made);
        return status;
    }
    made->silence_ms = hfi_max(route->silence_ms, 3 * (hfi_now() - began) / HFI_MS);
    *channel = made;
    return HF_OK;
}

void hfi_etcd_channel_retain(struct hfi_etcd_channel *channel)
{
    channel->references++;
}

void hfi_etcd_channel_release(struct hfi_etcd_channel *channel)
{
    if (!channel || --channel->references > 0)
        return;
    hfi_etcd_http2_close(&channel->http2);
    free_buffers(&channel->probe);
    pthread_mutex_destroy(&channel->mutex);
    free(channel);
}

bool hfi_etcd_channel_works(struct hfi_etcd_channel *channel)
{
    pthread_mutex_lock(&channel->mutex);
    /* Late replies may lie before the end of the connection. */
    for (int i = 0; i < 8 && !channel->reading && channel->status == HF_OK; i++) {
        hfi_time heard = channel->http2.heard;
        read_some(channel);
        settle(channel);
        if (channel->http2.heard == heard)
            break;
    }
    bool works = !channel->http2.draining;
    pthread_mutex_unlock(&channel->mutex);
    return works;
}

void hfi_etcd_channel_leave(struct hfi_etcd_channel *channel)
{
    pthread_mutex_lock(&channel->mutex);
    channel->http2.draining = true;
    settle(channel);
    pthread_mutex_unlock(&channel->mutex);
}

/* Calls */

/* For a call that has ended, or has a message. */
static void read_outcome(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                         struct hfi_etcd_request *request)
{
    request->grpc_status = rpc->grpc_status;
    request->error = HFI_ETCD_NO_ERROR;
    if (rpc->streaming ? hfi_etcd_has_message(&rpc->in) : rpc->grpc_status == 0) {
        request->status = hfi_etcd_unpack(&rpc->in, rpc->method->response, &request->reply);
        note_term(channel, request->reply);
        if (!rpc->streaming)
            channel->served = hfi_now();
        if (request->status != HF_OK) {
            request->in_doubt = true;
            hfi_etcd_failed(request, request->status, HFI_ETCD_OTHER);
        }
    } else if (rpc->grpc_status > 0) {
        hfi_etcd_refused(request, rpc->grpc_status, rpc->text);
    } else {
        request->in_doubt |= rpc->sent;
        hfi_set_error("%s", rpc->grpc_status == 0 ? "the server ended the stream" : rpc->text);
        bool out_of_memory = rpc->out_of_memory || channel->status == HF_NO_MEMORY;
        hfi_etcd_failed(request, out_of_memory ? HF_NO_MEMORY : HF_UNAVAILABLE,
                        rpc->http_status && !channel->http2.draining ? HFI_ETCD_OTHER
                                                                     : HFI_ETCD_NO_ANSWER);
    }
}

/* After a call that began at `since` has timed out. The next one may do better on a new connection,
 * or with another member. One that is serving others is only busy, and moving would add to that. */
static void doubt_member(struct hfi_etcd_channel *channel, hfi_time since,
                         const struct hfi_call *call)
{
    bool stuck = hfi_now() >= hfi_after(since, call->urgent ? PROBE_MS : STUCK_MS);
    if (stuck && (channel->has_others ? channel->served : channel->http2.heard) < since)
        channel->http2.draining = true;
}

static void run(struct hfi_etcd_channel *channel, struct hfi_etcd_request *const *requests,
                struct hfi_etcd_rpc *rpcs, size_t count, const char *token,
                const struct hfi_call *call)
{
    pthread_mutex_lock(&channel->mutex);
    hfi_time began = hfi_now();
    if (channel->asked <= channel->http2.heard)
        channel->asked = began;
    for (size_t i = 0; i < count; i++) {
        rpcs[i].term = channel->term;
        hfi_etcd_http2_start(&channel->http2, &rpcs[i], token);
    }
    flush(channel);
    hf_status status = await(channel, rpcs, count, call);
    for (size_t i = 0; i < count; i++) {
        bool answered = rpcs[i].ended;
        hfi_etcd_http2_cancel(&channel->http2, &rpcs[i],
                              status == HF_CANCELLED ? "cancelled" : "timed out");
        read_outcome(channel, &rpcs[i], requests[i]);
        if (!answered && requests[i]->status != HF_OK)
            requests[i]->status = status;
    }
    if (status == HF_UNAVAILABLE)
        doubt_member(channel, began, call);
    if (status != HF_OK)
        flush(channel);
    settle(channel);
    pthread_mutex_unlock(&channel->mutex);
}

void hfi_etcd_channel_exchange(struct hfi_etcd_channel *channel,
                               struct hfi_etcd_request *const *requests, size_t count,
                               const char *token, const struct hfi_call *call)
{
    struct hfi_etcd_rpc *rpcs = calloc(count, sizeof *rpcs);
    hf_status status = rpcs ? hfi_call_check(call) : hfi_no_memory();
    for (size_t i = 0; i < count && status == HF_OK; i++) {
        rpcs[i].method = hfi_etcd_method_of(requests[i]->message);
        status = hfi_etcd_pack(&rpcs[i].out, requests[i]->message);
    }
    if (status == HF_OK)
        run(channel, requests, rpcs, count, token, call);
    for (size_t i = 0; i < count; i++) {
        if (status != HF_OK)
            hfi_etcd_failed(requests[i], status, HFI_ETCD_NO_ANSWER);
        if (rpcs)
            free_buffers(&rpcs[i]);
    }
    free(rpcs);
}

void hfi_etcd_channel_begin(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                            const char *token)
{
    pthread_mutex_lock(&channel->mutex);
    rpc->streaming = true;
    hfi_etcd_http2_start(&channel->http2, rpc, token);
    settle(channel);
    pthread_mutex_unlock(&channel->mutex);
}

hf_status hfi_etcd_channel_send(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                                const void *message)
{
    pthread_mutex_lock(&channel->mutex);
    if (!rpc->ended) {
        /* Ending the whole channel is the one way to wake a receiver that reads the socket. */
        note(channel, hfi_etcd_pack(&rpc->out, message));
        if (!rpc->ended)
            hfi_etcd_http2_resume(&channel->http2, rpc);
        flush(channel);
        settle(channel);
    }
    hf_status status = rpc->ended ? hfi_fail(HF_UNAVAILABLE, "%s", rpc->text) : HF_OK;
    pthread_mutex_unlock(&channel->mutex);
    return status;
}

void hfi_etcd_channel_receive(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                              struct hfi_etcd_request *outcome, const struct hfi_call *call)
{
    pthread_mutex_lock(&channel->mutex);
    hf_status status = await(channel, rpc, 1, call);
    if (status == HF_OK)
        read_outcome(channel, rpc, outcome);
    else if (status == HF_CANCELLED)
        hfi_etcd_failed(outcome, status, HFI_ETCD_NO_ANSWER);
    pthread_mutex_unlock(&channel->mutex);
}

void hfi_etcd_channel_end(struct hfi_etcd_channel *channel, struct hfi_etcd_rpc *rpc,
                          const char *why)
{
    pthread_mutex_lock(&channel->mutex);
    if (!rpc->ended) {
        hfi_etcd_http2_cancel(&channel->http2, rpc, why);
        flush(channel);
        settle(channel);
    }
    free_buffers(rpc);
    pthread_mutex_unlock(&channel->mutex);
}
