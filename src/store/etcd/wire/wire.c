#include "store/etcd/wire/wire.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/etcd/wire/auth.h"
#include "store/etcd/wire/errors.h"
#include "store/etcd/wire/members.h"

enum {
    AT_ONCE = 256, /* requests that one caller has in flight */
    BACK_OFF_MS = 100,
    RESENDS_MAX = 3,     /* of a request that got no answer, or whose token was refused */
    YOUNG_TOKEN_MS = 900 /* etcd's shortest token lasts a second */
};

struct hfi_etcd_wire {
    struct hfi_store *store;
    struct hfi_etcd_members members;
    struct hfi_etcd_auth auth;
};

hf_status hfi_etcd_wire_open(struct hfi_store *store, struct hfi_url *url,
                             struct hfi_etcd_wire **wire)
{
    *wire = NULL;
    struct hfi_etcd_wire *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->store = store;
    hf_status status = hfi_etcd_auth_open(&made->auth, store, url);
    if (status == HF_OK && (status = hfi_etcd_members_open(&made->members, store, url)) != HF_OK)
        hfi_etcd_members_close(&made->members);
    if (status == HF_OK) {
        *wire = made;
        return HF_OK;
    }
    hfi_etcd_auth_close(&made->auth);
    free(made);
    return status;
}

void hfi_etcd_wire_close(struct hfi_etcd_wire *wire)
{
    if (!wire)
        return;
    hfi_etcd_members_close(&wire->members);
    hfi_etcd_auth_close(&wire->auth);
    free(wire);
}

unsigned hfi_etcd_reconnections(struct hfi_etcd_wire *wire)
{
    return wire->members.reconnections;
}

/* What a call is made with. */
struct access {
    struct hfi_etcd_channel *channel;
    struct hfi_etcd_token token;
};

/* A failure sets *error, which is HFI_ETCD_OTHER if no member could be reached. */
static hf_status get_access(struct hfi_etcd_wire *wire, struct access *access,
                            enum hfi_etcd_error *error, const struct hfi_call *call)
{
    *access = (struct access){0};
    *error = HFI_ETCD_OTHER;
    const struct hfi_host *host;
    hf_status status = hfi_etcd_members_connect(&wire->members, &access->channel, &host, call);
    return status == HF_OK ? hfi_etcd_auth_token(&wire->auth, access->channel, host, &access->token,
                                                 error, call)
                           : status;
}

static void end_access(struct access *access)
{
    hfi_etcd_channel_release(access->channel);
    hfi_etcd_token_free(&access->token);
}

/* Sees to it that the next call does not fail in the same way. */
static void learn(struct hfi_etcd_wire *wire, const struct access *access,
                  const struct hfi_etcd_request *request)
{
    enum hfi_etcd_error error = request->error;
    if (error == HFI_ETCD_NO_ERROR || error == HFI_ETCD_NO_LEADER)
        hfi_reached(wire->store);
    if (error == HFI_ETCD_BAD_TOKEN)
        hfi_etcd_auth_expire(&wire->auth, &access->token);
    bool member_failed = error == HFI_ETCD_NO_LEADER || error == HFI_ETCD_WRONG_MEMBER ||
                         (error == HFI_ETCD_NO_ANSWER && request->grpc_status > 0);
    if (member_failed && wire->members.count > 1)
        hfi_etcd_channel_leave(access->channel);
}

static bool is_worth_resending(const struct hfi_etcd_wire *wire,
                               const struct hfi_etcd_request *request, unsigned failures)
{
    if (request->status != HF_UNAVAILABLE && request->error != HFI_ETCD_BAD_TOKEN)
        return false;
    if (request->in_doubt && !request->repeatable && !hfi_etcd_is_harmless(request->message))
        return false;
    switch (request->error) {
    case HFI_ETCD_NO_LEADER:
    case HFI_ETCD_OVERLOADED:
        return true;
    case HFI_ETCD_WRONG_MEMBER:
        return failures < wire->members.count;
    case HFI_ETCD_NO_ANSWER:
    case HFI_ETCD_BAD_TOKEN:
        return failures <= RESENDS_MAX;
    default:
        return false;
    }
}

static void attempt_all(struct hfi_etcd_wire *wire, struct hfi_etcd_request **requests,
                        size_t count, const struct hfi_call *call)
{
    struct access access;
    enum hfi_etcd_error error;
    hf_status status = get_access(wire, &access, &error, call);
    for (size_t i = 0; i < count; i++) {
        requests[i]->grpc_status = -1;
        if (status != HF_OK)
            hfi_etcd_failed(requests[i], status, error);
    }
    if (status == HF_OK) {
        hfi_count_round_trip(wire->store);
        hfi_etcd_channel_exchange(access.channel, requests, count, access.token.text, call);
    }
    for (size_t i = 0; i < count && access.channel; i++)
        learn(wire, &access, requests[i]);
    end_access(&access);
}

static void call_some(struct hfi_etcd_wire *wire, struct hfi_etcd_request *requests, size_t count,
                      const struct hfi_call *call)
{
    struct hfi_etcd_request *pending[AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        pending[i] = &requests[i];
        requests[i].reply = NULL;
        requests[i].in_doubt = false;
    }
    for (unsigned attempt = 1, failures = 1; count > 0; attempt++) {
        attempt_all(wire, pending, count, call);
        size_t left = 0;
        for (size_t i = 0; i < count; i++)
            if (is_worth_resending(wire, pending[i], failures))
                pending[left++] = pending[i];
        count = left;
        if (count == 0)
            return;
        failures += pending[0]->error != HFI_ETCD_NO_LEADER;
        hf_status status =
            attempt > 1 ? hfi_back_off(attempt + 2, BACK_OFF_MS, call) : hfi_call_check(call);
        for (size_t i = 0; i < count && status == HF_CANCELLED; i++)
            hfi_etcd_failed(pending[i], status, HFI_ETCD_NO_ANSWER);
        if (status != HF_OK)
            return;
    }
}

static hf_status first_failure(const struct hfi_etcd_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i].status != HF_OK)
            return hfi_etcd_outcome(&requests[i]);
    return HF_OK;
}

hf_status hfi_etcd_call_all(struct hfi_etcd_wire *wire, struct hfi_etcd_request *requests,
                            size_t count, const struct hfi_call *call)
{
    for (size_t done = 0; done < count; done += AT_ONCE)
        call_some(wire, requests + done, count - done < AT_ONCE ? count - done : AT_ONCE, call);
    return first_failure(requests, count);
}

/* Why the read proves the keep-alive: it shows that the leader of its term still had a majority
 * after this call began. Any later leader therefore takes over after that moment, and gives every
 * lease its whole time again. A member puts its term in a keep-alive's reply before it renews, so
 * the leader that renewed is of that term or a later one. */
static bool withdraw_unproven(struct hfi_etcd_request *requests, size_t count)
{
    const struct hfi_etcd_request *read = &requests[count - 1];
    bool any = false;
    for (struct hfi_etcd_request *request = requests; request < read; request++) {
        if (!request->reply || (read->reply && hfi_etcd_header_of(read->reply)->raft_term <=
                                                   hfi_etcd_header_of(request->reply)->raft_term))
            continue;
        hfi_etcd_free(request->reply);
        request->reply = NULL;
        hfi_set_error("%s", read->reply ? "etcd's leader changed" : read->failure);
        hfi_etcd_failed(request, read->reply ? HF_UNAVAILABLE : read->status,
                        read->reply ? HFI_ETCD_NO_ANSWER : read->error);
        any = true;
    }
    return any;
}

hf_status hfi_etcd_keep_alive(struct hfi_etcd_wire *wire, struct hfi_etcd_request *requests,
                              size_t count, const struct hfi_call *call)
{
    for (unsigned attempt = 0;; attempt++) {
        hfi_etcd_call_all(wire, requests, count, call);
        if (!withdraw_unproven(requests, count) || !requests[count - 1].reply ||
            attempt == RESENDS_MAX || !hfi_etcd_is_harmless(requests[count - 1].message))
            return first_failure(requests, count);
        for (size_t i = 0; i < count; i++)
            hfi_etcd_free(requests[i].reply);
    }
}

/* Streams */

struct hfi_etcd_stream {
    struct hfi_etcd_wire *wire;
    struct access access;
    struct hfi_etcd_rpc rpc;
};

hf_status hfi_etcd_stream_open(struct hfi_etcd_wire *wire, struct hfi_etcd_stream **stream,
                               const struct hfi_call *call)
{
    *stream = NULL;
    struct hfi_etcd_stream *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->wire = wire;
    enum hfi_etcd_error error;
    hf_status status = get_access(wire, &made->access, &error, call);
    if (status != HF_OK) {
        end_access(&made->access);
        free(made);
        return status;
    }
    made->rpc.method = hfi_etcd_method_of(&(Hfi__WatchRequest)HFI__WATCH_REQUEST__INIT);
    hfi_etcd_channel_begin(made->access.channel, &made->rpc, made->access.token.text);
    *stream = made;
    return HF_OK;
}

hf_status hfi_etcd_stream_send(struct hfi_etcd_stream *stream, const Hfi__WatchRequest *request)
{
    return hfi_etcd_channel_send(stream->access.channel, &stream->rpc, request);
}

/* A stream keeps the token that it began with, and etcd checks that for each new watch. Before 3.5
 * it refuses an expired one in the same words as a missing permission. */
static bool may_have_old_token(const struct hfi_etcd_stream *stream,
                               const Hfi__WatchResponse *response)
{
    if (!response->created || !response->canceled)
        return false;
    enum hfi_etcd_error error = hfi_etcd_error_of(-1, response->cancel_reason);
    return error == HFI_ETCD_BAD_TOKEN ||
           (error == HFI_ETCD_DENIED && stream->access.token.text &&
            hfi_now() > hfi_after(stream->access.token.born, YOUNG_TOKEN_MS));
}

hf_status hfi_etcd_stream_receive(struct hfi_etcd_stream *stream, Hfi__WatchResponse **response,
                                  const struct hfi_call *call)
{
    struct hfi_etcd_request outcome = {0};
    hfi_etcd_channel_receive(stream->access.channel, &stream->rpc, &outcome, call);
    if (outcome.reply && may_have_old_token(stream, outcome.reply)) {
        hfi_etcd_free(outcome.reply);
        outcome.reply = NULL;
        hfi_set_error("etcd no longer takes the watch's token");
        hfi_etcd_failed(&outcome, HF_UNAVAILABLE, HFI_ETCD_BAD_TOKEN);
    }
    *response = outcome.reply;
    if (outcome.status != HF_OK && outcome.status != HF_CANCELLED) {
        hfi_etcd_channel_end(stream->access.channel, &stream->rpc, outcome.failure);
        learn(stream->wire, &stream->access, &outcome);
    }
    return hfi_etcd_outcome(&outcome);
}

void hfi_etcd_stream_close(struct hfi_etcd_stream *stream)
{
    if (!stream)
        return;
    hfi_etcd_channel_end(stream->access.channel, &stream->rpc, "closed");
    end_access(&stream->access);
    free(stream);
}

/* The survey */

/* Without a reply, it sets the message. */
static void ask_status(struct hfi_etcd_wire *wire, size_t index, const char *token,
                       struct hfi_etcd_request *request, const struct hfi_call *call)
{
    static const Hfi__StatusRequest message = HFI__STATUS_REQUEST__INIT;
    *request = (struct hfi_etcd_request){.message = &message};
    struct hfi_etcd_channel *channel;
    if (hfi_etcd_members_dial(&wire->members, index, &channel, call) != HF_OK)
        return;
    hfi_etcd_channel_exchange(channel, &request, 1, token, call);
    hfi_etcd_channel_release(channel);
    hfi_etcd_outcome(request);
}

void hfi_etcd_survey(struct hfi_etcd_wire *wire, hfi_etcd_status_fn visit, void *visit_arg,
                     hf_warning_fn warn, void *warn_arg, const struct hfi_call *call)
{
    const struct hfi_etcd_members *members = &wire->members;
    struct access access;
    enum hfi_etcd_error error;
    struct hfi_call half = hfi_call_share(call, 2);
    get_access(wire, &access, &error, &half); /* if this fails, so will each endpoint */
    size_t first = 0;
    uint64_t cluster_id = 0;
    for (size_t i = 0; i < members->count && !hfi_call_cancelled(call); i++) {
        char address[HFI_ETCD_ADDRESS_SIZE], warning[HFI_MESSAGE_SIZE];
        hfi_etcd_name_host(address, &members->hosts[i]);
        struct hfi_call share = hfi_call_share(call, members->count - i + 1);
        struct hfi_etcd_request request;
        ask_status(wire, i, access.token.text, &request, &share);
        const Hfi__StatusResponse *response = request.reply;
        if (response && !cluster_id) {
            first = i;
            cluster_id = response->header->cluster_id;
        }
        if (!response) {
            snprintf(warning, sizeof warning, "cannot get the status of %s: %s", address,
                     hf_last_error());
            warn(warning, "start that member, or take it out of the URL", warn_arg);
        } else if (response->header->cluster_id != cluster_id) {
            hfi_etcd_members_differ(members, first, i);
            hfi_save_error(warning);
            warn(warning, "list the members of one cluster in the URL", warn_arg);
        }
        if (response)
            visit(visit_arg, address, response);
        hfi_etcd_free(request.reply);
    }
    end_access(&access);
}
