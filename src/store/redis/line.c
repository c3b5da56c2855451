#include "store/redis/line.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/redis/topology.h"

void hfi_redis_line_close(struct hfi_redis_line *line)
{
    hfi_redis_disconnect(line->connection);
    line->connection = NULL;
}

void hfi_redis_line_free(struct hfi_redis_line *line)
{
    hfi_redis_line_close(line);
    free(line->replies);
    free(line);
}

hf_status hfi_redis_line_open(struct hfi_redis_line *line, enum hfi_redis_fate *fate,
                              const struct hfi_call *call)
{
    struct hfi_redis_node *node = line->node;
    hf_status status = hfi_redis_meet(node, &line->connection, &line->greeting, fate, call);
    if (status == HF_OK)
        status = hfi_redis_count_replicas(node, line->connection, &line->greeting, call);
    if (status != HF_OK) {
        hfi_redis_line_close(line);
        return status;
    }
    line->used_at = hfi_now();
    if (atomic_exchange(&node->broken, false)) {
        hfi_log(&node->redis->base, HF_LOG_INFO, "reconnected");
        hfi_reconnected(&node->redis->base);
    }
    return HF_OK;
}

/* A restart breaks every connection, so the greeting's uptime is that of the server now. */
static hf_status admit(const struct hfi_redis_line *line, unsigned flags)
{
    struct hfi_redis *redis = line->node->redis;
    if (redis->restart_wait_ms && (flags & HFI_REDIS_GRANT)) {
        hfi_time left = line->greeting.grants_from - hfi_now();
        if (left > 0) {
            hfi_reached(&redis->base);
            return hfi_fail(HF_UNAVAILABLE,
                            "the server has just started, so restart_wait= withholds grants for "
                            "%" PRId64 " s more",
                            left / (1000 * HFI_MS) + 1);
        }
    }
    if (!(flags & HFI_REDIS_DURABLE) || line->greeting.wait == HF_OK ||
        hfi_redis_replicas_needed(line->node) == 0)
        return HF_OK;
    if (line->greeting.wait == HF_DENIED)
        return hfi_fail(HF_DENIED, "the server has replicas, and this user may not WAIT for them; "
                                   "add +wait to its ACL");
    return hfi_fail(HF_UNSUPPORTED, "the server has replicas, but no WAIT; replicas=0 does without "
                                    "them, and a failover may then forget a held lock");
}

static bool rides(const struct hfi_redis_line *line, const struct hfi_redis_request *request)
{
    return request->pending && request->node == line->node;
}

static hf_status make_room(struct hfi_redis_line *line, size_t count)
{
    if (count <= line->capacity)
        return HF_OK;
    redisReply **grown = reallocarray(line->replies, 2 * count, sizeof(redisReply *));
    if (!grown)
        return hfi_no_memory();
    line->replies = grown;
    line->capacity = 2 * count;
    return HF_OK;
}

hf_status hfi_redis_line_board(struct hfi_redis_line *line, struct hfi_redis_rider *rider)
{
    struct hfi_redis_connection *connection = line->connection;
    size_t out_size = connection->out_size;
    size_t boarded = line->boarded;
    hf_status status = admit(line, rider->flags);
    for (size_t i = 0; i < rider->count && status == HF_OK; i++) {
        struct hfi_redis_request *request = &rider->requests[i];
        if (!rides(line, request))
            continue;
        if (request->asking)
            status = hfi_redis_append(connection, 1, (const char *[]){"ASKING"}, NULL);
        if (status == HF_OK)
            status = hfi_redis_append(connection, request->count, request->words, request->sizes);
        boarded += 1 + request->asking;
    }
    if (status == HF_OK)
        status = make_room(line, boarded + HFI_REDIS_ACK_REPLIES_MAX);
    if (status != HF_OK) {
        connection->out_size = out_size;
        return status;
    }
    rider->line = line;
    rider->first = line->boarded;
    rider->fate = HFI_REDIS_SENT;
    line->awaited = line->boarded = boarded;
    if ((rider->flags & HFI_REDIS_DURABLE) && !line->durable) {
        line->durable = true;
        line->ack = hfi_redis_ack_begin(line->node, &line->greeting);
    }
    connection->doubt = rider->flags & HFI_REDIS_BLOCKING ? (struct hfi_redis_doubt){0}
                                                          : hfi_redis_doubt(line->node);
    return HF_OK;
}

/* Drops the replies from the place `first` on. */
static void forget(struct hfi_redis_line *line, size_t first)
{
    while (line->received > first)
        freeReplyObject(line->replies[--line->received]);
}

static hf_status ask_replicas(struct hfi_redis_line *line)
{
    forget(line, line->boarded);
    size_t count = 0;
    hf_status status = hfi_redis_ack_ask(&line->ack, line->connection, &count);
    line->awaited = line->boarded + count;
    line->connection->failed |= status != HF_OK;
    return status;
}

static hf_status round_trip(struct hfi_redis_line *line, const struct hfi_call *call)
{
    if (line->connection->out_size > 0)
        hfi_count_round_trip(&line->node->redis->base);
    hf_status status = hfi_redis_flush(line->connection, call);
    while (status == HF_OK && line->received < line->awaited) {
        status = hfi_redis_read(line->connection, &line->replies[line->received], call);
        line->received += status == HF_OK;
    }
    if (status == HF_UNAVAILABLE && line->received >= line->boarded && line->ack.needed > 0)
        return hfi_fail_in(status, "waiting for the replicas to acknowledge");
    return status;
}

static bool all_refused(const struct hfi_redis_line *line)
{
    for (size_t i = 0; i < line->boarded; i++)
        if (line->replies[i]->type != REDIS_REPLY_ERROR)
            return false;
    return true;
}

hf_status hfi_redis_line_exchange(struct hfi_redis_line *line, const struct hfi_call *call)
{
    hf_status status = HF_OK;
    if (!line->departed && line->durable)
        status = ask_replicas(line);
    line->departed = true;
    while (status == HF_OK && (status = round_trip(line, call)) == HF_OK) {
        if (line->awaited == line->boarded || all_refused(line))
            break;
        status = hfi_redis_ack_judge(&line->ack, line->replies + line->boarded, call);
        if (status != HF_BUSY)
            break;
        status = ask_replicas(line);
    }
    return status;
}

bool hfi_redis_line_is_unfit(const struct hfi_redis_line *line)
{
    if (line->connection->failed || line->received < line->awaited)
        return true;
    /* A server that cannot serve may have been replaced at its address, as after a failover. */
    for (size_t i = 0; i < line->boarded; i++)
        if (hfi_redis_reply_may_have_moved(line->replies[i]))
            return true;
    return false;
}

hf_status hfi_redis_line_deliver(struct hfi_redis_line *line, struct hfi_redis_rider *rider,
                                 hf_status status)
{
    bool unconfirmed = status != HF_OK && (rider->flags & HFI_REDIS_DURABLE);
    bool whole = true;
    size_t at = rider->first;
    for (size_t i = 0; i < rider->count; i++) {
        struct hfi_redis_request *request = &rider->requests[i];
        if (!rides(line, request))
            continue;
        at += request->asking;
        if (at < line->received && (!unconfirmed || line->replies[at]->type == REDIS_REPLY_ERROR)) {
            request->reply = line->replies[at];
            line->replies[at] = NULL;
        } else {
            whole = false;
        }
        at++;
    }
    return whole ? HF_OK : status;
}

void hfi_redis_line_clear(struct hfi_redis_line *line)
{
    forget(line, 0);
    line->riders = NULL;
    line->boarded = line->awaited = 0;
    line->departed = line->durable = false;
    line->ack.needed = 0;
    line->used_at = hfi_now();
}
