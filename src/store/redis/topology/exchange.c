#include "store/redis/topology/exchange.h"

#include <inttypes.h>

#include "net/net.h"
#include "store/redis/topology/discovery.h"
#include "store/redis/topology/replicas.h"

static hf_status open_pooled(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    struct hfi_redis_node *node = pool->owner;
    if (node->deposed)
        return hfi_redis_not_primary();
    struct hfi_redis_session *session;
    hf_status status = hfi_redis_reach(node, &session, call);
    if (status == HF_OK)
        status = hfi_redis_count_replicas(node, session, call);
    if (status == HF_OK)
        *connection = session;
    else
        hfi_redis_session_close(session);
    return status;
}

static bool is_alive(void *connection)
{
    const struct hfi_redis_session *session = connection;
    return !hfi_readable(session->connection->transport.fd);
}

static void close_pooled(void *connection)
{
    hfi_redis_session_close(connection);
}

const struct hfi_pool_ops hfi_redis_pool_ops = {
    .connect = open_pooled, .alive = is_alive, .close = close_pooled};

struct exchange {
    struct hfi_redis_node *node;
    struct hfi_redis_request *requests, *end;
    unsigned flags;
    struct hfi_redis_session *session;
    struct hfi_redis_ack ack;
    size_t ack_replies; /* still to be read */
    bool unread;        /* some reply is still to come */
    bool applied;       /* some request has a reply that is no error */
    bool unfit;         /* a reply has shown that the server may have been replaced */
};

static void give_back(struct exchange *exchange, enum hfi_connection_state state)
{
    if (exchange->flags & HFI_REDIS_BLOCKING)
        hfi_pool_give_extra(&exchange->node->pool, exchange->session, state);
    else
        hfi_pool_give(&exchange->node->pool, exchange->session, state);
}

/* Takes a connection that leads to the current primary. */
static hf_status take(struct exchange *exchange, const struct hfi_call *call)
{
    struct hfi_redis_node *node = exchange->node;
    while (!node->deposed) {
        void *taken;
        hf_status status = exchange->flags & HFI_REDIS_BLOCKING
                               ? hfi_pool_take_extra(&node->pool, &taken, call)
                               : hfi_pool_take(&node->pool, &taken, call);
        if (status != HF_OK)
            return status;
        exchange->session = taken;
        if (exchange->flags & HFI_REDIS_DURABLE)
            exchange->ack = hfi_redis_ack_begin(node, &exchange->session->greeting, call);
        if (!node->deposed && !hfi_redis_is_outdated(node, &exchange->session->greeting))
            return HF_OK;
        give_back(exchange, HFI_CONNECTION_SPOILT);
    }
    return hfi_redis_not_primary();
}

/* A restart breaks every connection, so the greeting's uptime is that of the server now. */
static hf_status check_allowed(const struct exchange *exchange)
{
    struct hfi_redis *redis = exchange->node->redis;
    const struct hfi_redis_greeting *greeting = &exchange->session->greeting;
    if (redis->restart_wait_ms && (exchange->flags & HFI_REDIS_GRANT)) {
        hfi_time left = greeting->grants_from - hfi_now();
        if (left > 0)
            return hfi_fail(HF_UNAVAILABLE,
                            "the server has just started, so restart_wait= withholds grants for "
                            "%" PRId64 " s more",
                            left / (1000 * HFI_MS) + 1);
    }
    return exchange->flags & HFI_REDIS_DURABLE ? hfi_redis_ack_check(&exchange->ack) : HF_OK;
}

static bool is_included(const struct exchange *exchange, const struct hfi_redis_request *request)
{
    return request->pending && request->node == exchange->node;
}

static hf_status ask_replicas(struct exchange *exchange)
{
    return hfi_redis_ack_ask(&exchange->ack, exchange->session->connection, &exchange->ack_replies);
}

/* Queues all of the commands, or none. */
static hf_status queue_commands(struct exchange *exchange)
{
    struct hfi_redis_connection *connection = exchange->session->connection;
    hf_status status = HF_OK;
    for (struct hfi_redis_request *it = exchange->requests; it < exchange->end; it++) {
        if (status == HF_OK && is_included(exchange, it) && it->asking)
            status = hfi_redis_append(connection, 1, (const char *[]){"ASKING"}, NULL);
        if (status == HF_OK && is_included(exchange, it))
            status = hfi_redis_append_long(connection, it->count, it->words, it->sizes, it->more);
    }
    if (status == HF_OK && (exchange->flags & HFI_REDIS_DURABLE))
        status = ask_replicas(exchange);
    if (status != HF_OK)
        connection->out.size = 0;
    return status;
}

static hf_status send_queued(struct exchange *exchange, const struct hfi_call *call)
{
    hfi_count_round_trip(&exchange->node->redis->base);
    exchange->unread = true;
    return hfi_redis_flush(exchange->session->connection, call);
}

static hf_status read_replies(struct exchange *exchange, const struct hfi_call *call)
{
    struct hfi_redis_connection *connection = exchange->session->connection;
    for (struct hfi_redis_request *it = exchange->requests; it < exchange->end; it++) {
        if (!is_included(exchange, it))
            continue;
        redisReply *to_asking = NULL;
        hf_status status = it->asking ? hfi_redis_read(connection, &to_asking, call) : HF_OK;
        freeReplyObject(to_asking);
        if (status == HF_OK)
            status = hfi_redis_read(connection, &it->reply, call);
        if (status != HF_OK)
            return status;
        exchange->applied |= it->reply->type != REDIS_REPLY_ERROR;
        exchange->unfit |= hfi_redis_reply_may_have_moved(it->reply);
    }
    exchange->unread = exchange->ack_replies > 0;
    return HF_OK;
}

/* Asks again and again until the replicas have the writes, or that fails. */
static hf_status await_replicas(struct exchange *exchange, const struct hfi_call *call)
{
    hf_status status = HF_OK;
    while (status == HF_OK && exchange->ack_replies > 0) {
        redisReply *replies[HFI_REDIS_ACK_REPLIES_MAX] = {0};
        for (size_t i = 0; status == HF_OK && i < exchange->ack_replies; i++)
            status = hfi_redis_read(exchange->session->connection, &replies[i], call);
        exchange->ack_replies = 0;
        exchange->unread = status != HF_OK;
        if (status == HF_UNAVAILABLE && exchange->ack.needed > 0)
            hfi_fail_in(status, "waiting for the replicas to acknowledge");
        if (status == HF_OK && exchange->applied)
            status = hfi_redis_ack_judge(&exchange->ack, replies, call);
        for (size_t i = 0; i < HFI_REDIS_ACK_REPLIES_MAX; i++)
            freeReplyObject(replies[i]);
        if (status != HF_OK || !exchange->ack.ask_again)
            break;
        status = ask_replicas(exchange);
        exchange->session->connection->failed |= status != HF_OK;
        if (status == HF_OK && exchange->ack_replies > 0)
            status = send_queued(exchange, call);
    }
    return status;
}

/* After a failure: drops the replies to writes that the replicas may lack, and returns whether
 * every request has a reply all the same. */
static bool keep_reliable_replies(struct exchange *exchange)
{
    bool whole = true;
    for (struct hfi_redis_request *it = exchange->requests; it < exchange->end; it++) {
        if (!is_included(exchange, it))
            continue;
        if (it->reply && it->reply->type != REDIS_REPLY_ERROR &&
            (exchange->flags & HFI_REDIS_DURABLE)) {
            freeReplyObject(it->reply);
            it->reply = NULL;
        }
        whole &= it->reply != NULL;
    }
    return whole;
}

static hf_status converse(struct exchange *exchange, const struct hfi_call *call)
{
    struct hfi_redis_connection *connection = exchange->session->connection;
    connection->on_silence = exchange->flags & HFI_REDIS_BLOCKING
                                 ? (struct hfi_redis_silence){0}
                                 : hfi_redis_on_silence(exchange->node);
    hf_status status = send_queued(exchange, call);
    if (status == HF_OK)
        status = read_replies(exchange, call);
    if (status == HF_OK)
        status = await_replicas(exchange, call);

    enum hfi_connection_state state = HFI_CONNECTION_GOOD;
    if (connection->failed || exchange->unread || exchange->unfit)
        state = status == HF_CANCELLED ? HFI_CONNECTION_SPOILT : HFI_CONNECTION_BROKEN;
    if (state == HFI_CONNECTION_BROKEN)
        exchange->node->suspect = true;
    give_back(exchange, state);
    return status == HF_OK || keep_reliable_replies(exchange) ? HF_OK : status;
}

hf_status hfi_redis_exchange(struct hfi_redis_node *node, struct hfi_redis_request *requests,
                             size_t count, unsigned flags, enum hfi_redis_delivery *delivery,
                             const struct hfi_call *call)
{
    struct exchange exchange = {node, requests, requests + count, .flags = flags};
    bool was_cluster = hfi_redis_is_cluster(node->redis);
    *delivery = HFI_REDIS_UNSENT;
    if (hfi_call_cancelled(call))
        return hfi_fail(HF_CANCELLED, "cancelled");
    hf_status status = take(&exchange, call);
    if (status != HF_OK) {
        if (status == HF_UNAVAILABLE &&
            (node->deposed || was_cluster != hfi_redis_is_cluster(node->redis)))
            *delivery = HFI_REDIS_MISROUTED;
        return status;
    }
    status = check_allowed(&exchange);
    if (status == HF_OK)
        status = queue_commands(&exchange);
    if (status != HF_OK) {
        give_back(&exchange, HFI_CONNECTION_GOOD);
        return status;
    }
    *delivery = HFI_REDIS_SENT;
    struct hfi_call once_sent = *call;
    if (flags & HFI_REDIS_ONCE)
        once_sent.cancel = NULL;
    if (flags & HFI_REDIS_TAKES) {
        once_sent.shutdown = NULL;
        once_sent.deadline = hfi_after(hfi_now(), node->redis->base.timeout_ms);
    }
    return converse(&exchange, &once_sent);
}
