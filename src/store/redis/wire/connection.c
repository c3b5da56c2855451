#include "store/redis/wire/connection.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "net/net.h"

/* Bounds on one reply, so that a faulty server cannot use up the program's memory. */
enum { REPLY_BYTES_MAX = 128 << 20, REPLY_ELEMENTS_MAX = 1 << 20, REPLY_DEPTH_MAX = 6 };

/* An output buffer that a large value has grown beyond this is not kept. */
enum { OUT_KEPT_MAX = 1 << 17 };

enum { CHECK_MS = 400 };

#if HIREDIS_MAJOR == 0
typedef int element_count;
#else
typedef size_t element_count;
#endif

static redisReplyObjectFunctions bounded_functions;
static void *(*create_array)(const redisReadTask *, element_count);

/* hiredis allocates an array as soon as it has read the length. */
static void *create_bounded_array(const redisReadTask *task, element_count elements)
{
    struct hfi_redis_connection *connection = task->privdata;
    int depth = 0;
    for (const redisReadTask *outer = task; outer; outer = outer->parent)
        depth++;
    connection->reply_elements +=
        depth > REPLY_DEPTH_MAX ? REPLY_ELEMENTS_MAX + 1 : (size_t)elements;
    return connection->reply_elements > REPLY_ELEMENTS_MAX ? NULL : create_array(task, elements);
}

static redisReader *new_reader(struct hfi_redis_connection *connection)
{
    redisReader *reader = redisReaderCreate();
    if (!reader)
        return NULL;
    hfi_process_lock();
    if (!create_array) {
        bounded_functions = *reader->fn;
        create_array = bounded_functions.createArray;
        bounded_functions.createArray = create_bounded_array;
    }
    hfi_process_unlock();
    reader->fn = &bounded_functions;
    reader->privdata = connection;
    return reader;
}

void hfi_redis_disconnect(struct hfi_redis_connection *connection)
{
    if (!connection)
        return;
    hfi_transport_close(&connection->transport);
    if (connection->reader)
        redisReaderFree(connection->reader);
    free(connection->out.bytes);
    free(connection);
}

hf_status hfi_redis_append_long(struct hfi_redis_connection *connection, int count,
                                const char **words, const size_t *sizes,
                                const struct hfi_redis_words *more)
{
    struct hfi_redis_words *out = &connection->out;
    size_t before = out->size;
    hfi_redis_words_begin(out, (size_t)count + (more ? more->count : 0));
    for (int i = 0; i < count; i++)
        hfi_redis_words_add(out, words[i], sizes ? sizes[i] : strlen(words[i]));
    if (more)
        hfi_redis_words_add_all(out, more);
    if (!out->failed)
        return HF_OK;
    out->size = before;
    out->failed = false;
    return hfi_no_memory();
}

hf_status hfi_redis_append(struct hfi_redis_connection *connection, int count, const char **words,
                           const size_t *sizes)
{
    return hfi_redis_append_long(connection, count, words, sizes, NULL);
}

static hf_status note(struct hfi_redis_connection *connection, hf_status status)
{
    connection->failed |= status != HF_OK;
    return status;
}

/* After a slice has run out: whether to go on waiting. */
static hf_status persist(struct hfi_redis_connection *connection, const struct hfi_call *call)
{
    hf_status status = hfi_call_check(call);
    return status == HF_OK
               ? note(connection, connection->on_silence.check(connection->on_silence.arg, call))
               : status;
}

static hf_status wait_for(struct hfi_redis_connection *connection, short events,
                          const struct hfi_call *call)
{
    if (!connection->on_silence.check)
        return hfi_wait_fd(connection->transport.fd, events, call);
    hf_status status;
    do {
        struct hfi_call slice = hfi_call_slice(call, CHECK_MS);
        if (hfi_wait_fd(connection->transport.fd, events, &slice) == HF_OK)
            return HF_OK;
    } while ((status = persist(connection, call)) == HF_OK);
    return status;
}

hf_status hfi_redis_flush(struct hfi_redis_connection *connection, const struct hfi_call *call)
{
    while (connection->out_sent < connection->out.size) {
        size_t size = connection->out.size - connection->out_sent;
        short events;
        hf_status status =
            note(connection,
                 hfi_transport_write(&connection->transport,
                                     connection->out.bytes + connection->out_sent, &size, &events));
        if (status == HF_OK && size == 0)
            status = wait_for(connection, events, call);
        if (status != HF_OK)
            return hfi_fail_in(status, "send");
        connection->out_sent += size;
    }
    connection->out.size = connection->out_sent = 0;
    if (connection->out.capacity > OUT_KEPT_MAX) {
        free(connection->out.bytes);
        connection->out = (struct hfi_redis_words){0};
    }
    return HF_OK;
}

static hf_status parse(struct hfi_redis_connection *connection, redisReply **reply)
{
    *reply = NULL;
    bool parsed = redisReaderGetReply(connection->reader, (void **)reply) == REDIS_OK;
    if (*reply) {
        connection->reply_bytes = connection->reply_elements = 0;
        return HF_OK;
    }
    if (connection->reply_elements > REPLY_ELEMENTS_MAX ||
        connection->reply_bytes > REPLY_BYTES_MAX)
        return hfi_fail(HF_UNAVAILABLE, "the server's reply is too large");
    if (parsed)
        return HF_OK;
    if (connection->reader->err == REDIS_ERR_OOM)
        return hfi_no_memory();
    return hfi_fail(HF_UNAVAILABLE, "the server does not speak Redis: %s",
                    connection->reader->errstr);
}

/* Takes in what the socket has, if anything, and parses on. */
static hf_status receive(struct hfi_redis_connection *connection, redisReply **reply, short *events)
{
    char bytes[HFI_TLS_RECORD_MAX];
    size_t size = sizeof bytes;
    hf_status status = hfi_transport_read(&connection->transport, bytes, &size, events);
    if (status != HF_OK || size == 0)
        return status;
    connection->reply_bytes += size;
    bool fed = connection->resp3
                   ? hfi_redis_resp3_feed(&connection->stream, connection->reader, bytes, size)
                   : redisReaderFeed(connection->reader, bytes, size) == REDIS_OK;
    return fed ? parse(connection, reply) : hfi_no_memory();
}

hf_status hfi_redis_read_now(struct hfi_redis_connection *connection, redisReply **reply)
{
    hf_status status = parse(connection, reply);
    if (status == HF_OK && !*reply)
        status = receive(connection, reply, &(short){0});
    return note(connection, status);
}

hf_status hfi_redis_read(struct hfi_redis_connection *connection, redisReply **reply,
                         const struct hfi_call *call)
{
    hf_status status = note(connection, parse(connection, reply));
    short events = POLLIN;
    while (status == HF_OK && !*reply) {
        status = wait_for(connection, events, call);
        if (status == HF_OK)
            status = note(connection, receive(connection, reply, &events));
        /* A reply that trickles in must not keep the call alive. */
        if (status == HF_OK && !*reply)
            status = hfi_call_check(call);
    }
    return status;
}

static hf_status open_socket(struct hfi_redis_connection *connection,
                             const struct hfi_redis_address *address, const struct hfi_call *call)
{
    if (!address->port)
        return hfi_connect_unix(address->host, &connection->transport.fd, call);
    if (!connection->on_silence.check)
        return hfi_connect_tcp(address->host, address->port, &connection->transport.fd, call);
    /* Each slice starts afresh, so they grow. */
    for (int64_t ms = CHECK_MS;; ms += CHECK_MS / 2) {
        struct hfi_call slice = hfi_call_slice(call, ms);
        hf_status status =
            hfi_connect_tcp(address->host, address->port, &connection->transport.fd, &slice);
        if (status != HF_UNAVAILABLE || hfi_now() < slice.deadline)
            return status;
        if ((status = persist(connection, call)) != HF_OK)
            return hfi_fail_in(status, "connect");
    }
}

static hf_status secure(struct hfi_redis *redis, struct hfi_redis_connection *connection,
                        const char *host, const struct hfi_call *call)
{
    hf_status status = HF_OK;
    for (short events = POLLOUT; status == HF_OK && events;) {
        status = wait_for(connection, events, call);
        if (status == HF_OK)
            status = hfi_transport_handshake(&connection->transport, &redis->tls, host, &events);
    }
    return status == HF_OK ? HF_OK : hfi_fail_in(status, "TLS handshake");
}

hf_status hfi_redis_connect(struct hfi_redis *redis, const struct hfi_redis_address *address,
                            struct hfi_redis_silence on_silence,
                            struct hfi_redis_connection **connection, const struct hfi_call *call)
{
    *connection = NULL;
    struct hfi_redis_connection *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->transport.fd = -1;
    made->on_silence = on_silence;
    made->reader = new_reader(made);
    hf_status status = made->reader ? open_socket(made, address, call) : hfi_no_memory();
    if (status == HF_OK && redis->tls.module)
        status = secure(redis, made, address->host, call);
    if (status == HF_OK)
        *connection = made;
    else
        hfi_redis_disconnect(made);
    return status;
}
