#include "store/redis/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "store/redis/topology.h"

void hfi_redis_add_bytes(struct hfi_redis_request *request, const void *bytes, size_t size)
{
    request->words[request->count] = bytes;
    request->sizes[request->count++] = size;
}

void hfi_redis_add(struct hfi_redis_request *request, const char *word)
{
    hfi_redis_add_bytes(request, word, strlen(word));
}

void hfi_redis_add_int(struct hfi_redis_request *request, int64_t number)
{
    char *text = request->numbers[request->number_count++];
    snprintf(text, sizeof *request->numbers, "%" PRId64, number);
    hfi_redis_add(request, text);
}

void hfi_redis_command(struct hfi_redis_request *request, const char *name, const char *key)
{
    request->key = key;
    request->script = NULL;
    request->count = request->number_count = 0;
    request->reply = NULL;
    hfi_redis_add(request, name);
    if (key)
        hfi_redis_add(request, key);
}

void hfi_redis_script(struct hfi_redis_request *request, const struct hfi_redis_script *script,
                      int key_count, const char *key)
{
    hfi_redis_command(request, "EVALSHA", NULL);
    request->key = key;
    request->script = script;
    hfi_redis_add(request, script->sha1);
    hfi_redis_add_int(request, key_count);
    hfi_redis_add(request, key);
}

/* Sends the requests that have no reply, and reads their replies. */
static hf_status exchange(struct hfi_redis *redis, struct hfi_redis_connection *connection,
                          struct hfi_redis_request *requests, size_t count,
                          const struct hfi_call *call)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < count && status == HF_OK; i++)
        if (!requests[i].reply)
            status = hfi_redis_append(connection, requests[i].count, requests[i].words,
                                      requests[i].sizes);
    if (status == HF_OK)
        status = hfi_redis_flush(connection, call);
    hfi_count_round_trip(&redis->base);
    for (size_t i = 0; i < count && status == HF_OK; i++)
        if (!requests[i].reply)
            status = hfi_redis_read(connection, &requests[i].reply, call);
    return status;
}

/* Readies the requests whose script the server did not have for sending again. The first of each
 * script carries its text, which the server then keeps. */
static bool add_missing_scripts(struct hfi_redis_request *requests, size_t count)
{
    const struct hfi_redis_script *sent = NULL;
    for (struct hfi_redis_request *request = requests; request < requests + count; request++) {
        if (!request->script || request->reply->type != REDIS_REPLY_ERROR ||
            strncmp(request->reply->str, "NOSCRIPT", 8) != 0)
            continue;
        freeReplyObject(request->reply);
        request->reply = NULL;
        if (request->script != sent) {
            sent = request->script;
            request->words[0] = "EVAL";
            request->sizes[0] = 4;
            request->words[1] = sent->text;
            request->sizes[1] = strlen(sent->text);
        }
    }
    return sent != NULL;
}

/* Drops the replies that are errors, and returns the first error unless `status` is one already. */
static hf_status take_errors(struct hfi_redis *redis, struct hfi_redis_request *requests,
                             size_t count, hf_status status)
{
    for (struct hfi_redis_request *request = requests; request < requests + count; request++) {
        if (!request->reply || request->reply->type != REDIS_REPLY_ERROR)
            continue;
        if (status == HF_OK)
            status = hfi_redis_reply_status(request->reply, request->key);
        if (hfi_redis_reply_will_pass(request->reply))
            hfi_reached(&redis->base);
        freeReplyObject(request->reply);
        request->reply = NULL;
    }
    return status;
}

hf_status hfi_redis_run(struct hfi_redis *redis, struct hfi_redis_request *requests, size_t count,
                        unsigned flags, const struct hfi_call *call)
{
    struct hfi_pool *pool = &hfi_redis_primary(redis)->pool;
    void *connection;
    struct hfi_redis_connection *own = NULL;
    hf_status status =
        flags & HFI_REDIS_BLOCKING
            ? hfi_redis_connect(redis, &hfi_redis_primary(redis)->address, &own, call)
            : hfi_pool_take(pool, &connection, call);
    if (own)
        connection = own;
    if (status != HF_OK)
        return status;
    status = exchange(redis, connection, requests, count, call);
    if (status == HF_OK && add_missing_scripts(requests, count))
        status = exchange(redis, connection, requests, count, call);

    bool answered = status == HF_OK;
    status = take_errors(redis, requests, count, status);
    /* A server that cannot serve may have been replaced at its address, as after a failover. */
    hfi_redis_disconnect(own);
    if (!own)
        hfi_pool_give(pool, connection,
                      status == HF_UNAVAILABLE ? HFI_CONNECTION_BROKEN
                      : answered               ? HFI_CONNECTION_GOOD
                                               : HFI_CONNECTION_SPOILT);
    if (answered)
        return status;
    hfi_reached(&redis->base); /* it did answer the greeting */
    return flags & HFI_REDIS_ONCE ? HF_IN_DOUBT : status;
}

hf_status hfi_redis_run_int(struct hfi_redis *redis, struct hfi_redis_request *request,
                            unsigned flags, int64_t *result, const struct hfi_call *call)
{
    hf_status status = hfi_redis_run(redis, request, 1, flags, call);
    if (status != HF_OK)
        return status;
    if (request->reply->type != REDIS_REPLY_INTEGER) {
        status = hfi_redis_unexpected();
        status = flags & HFI_REDIS_ONCE ? HF_IN_DOUBT : status;
    }
    *result = request->reply->integer;
    freeReplyObject(request->reply);
    request->reply = NULL;
    return status;
}
