#include "store/redis/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/process.h"
#include "store/net.h"
#include "store/redis/reply.h"

/* Bounds on one reply, so that a faulty server cannot use up the program's memory. */
enum { REPLY_BYTES_MAX = 128 << 20, REPLY_ELEMENTS_MAX = 1 << 20, REPLY_DEPTH_MAX = 6 };

/* An output buffer that a large value has grown beyond this is not kept. */
enum { OUT_KEPT_MAX = 1 << 17 };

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
    if (connection->fd >= 0)
        close(connection->fd);
    if (connection->reader)
        redisReaderFree(connection->reader);
    free(connection->out);
    free(connection);
}

hf_status hfi_redis_append(struct hfi_redis_connection *connection, int count, const char **words,
                           const size_t *sizes)
{
    char *command;
    long long size = redisFormatCommandArgv(&command, count, words, sizes);
    if (size < 0)
        return hfi_no_memory();
    size_t needed = connection->out_size + (size_t)size;
    if (needed > connection->out_capacity) {
        char *out = realloc(connection->out, 2 * needed);
        if (!out) {
            redisFreeCommand(command);
            return hfi_no_memory();
        }
        connection->out = out;
        connection->out_capacity = 2 * needed;
    }
    memcpy(connection->out + connection->out_size, command, (size_t)size);
    connection->out_size = needed;
    redisFreeCommand(command);
    return HF_OK;
}

hf_status hfi_redis_flush(struct hfi_redis_connection *connection, const struct hfi_call *call)
{
    for (size_t done = 0; done < connection->out_size;) {
        ssize_t sent =
            send(connection->fd, connection->out + done, connection->out_size - done, MSG_NOSIGNAL);
        hf_status status = HF_OK;
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno == EAGAIN || errno == EINTR)
            status = hfi_wait_fd(connection->fd, POLLOUT, call);
        else
            status = hfi_fail(HF_UNAVAILABLE, "%m");
        if (status != HF_OK)
            return hfi_fail_in(status, "send");
    }
    connection->out_size = 0;
    if (connection->out_capacity > OUT_KEPT_MAX) {
        free(connection->out);
        connection->out = NULL;
        connection->out_capacity = 0;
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
static hf_status receive(struct hfi_redis_connection *connection, redisReply **reply)
{
    char bytes[16384];
    ssize_t size = recv(connection->fd, bytes, sizeof bytes, 0);
    if (size == 0)
        return hfi_fail(HF_UNAVAILABLE, "the server closed the connection");
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? HF_OK : hfi_fail(HF_UNAVAILABLE, "receive: %m");
    connection->reply_bytes += (size_t)size;
    if (redisReaderFeed(connection->reader, bytes, (size_t)size) != REDIS_OK)
        return hfi_no_memory();
    return parse(connection, reply);
}

hf_status hfi_redis_read_now(struct hfi_redis_connection *connection, redisReply **reply)
{
    hf_status status = parse(connection, reply);
    return status == HF_OK && !*reply ? receive(connection, reply) : status;
}

hf_status hfi_redis_read(struct hfi_redis_connection *connection, redisReply **reply,
                         const struct hfi_call *call)
{
    hf_status status = parse(connection, reply);
    while (status == HF_OK && !*reply) {
        status = hfi_wait_fd(connection->fd, POLLIN, call);
        if (status == HF_OK)
            status = receive(connection, reply);
        /* A reply that trickles in must not keep the call alive. */
        if (status == HF_OK && !*reply)
            status = hfi_call_check(call);
    }
    return status;
}

/* The server's words are not repeated, because they can quote the password. */
static hf_status login_status(const redisReply *reply)
{
    hf_status status = hfi_redis_reply_status(reply, NULL);
    if (status == HF_OK || status == HF_UNAVAILABLE)
        return status;
    if (strstr(reply->str, "without any password"))
        return hfi_fail(HF_DENIED, "the URL has a password, but the server has none set");
    return hfi_fail(HF_DENIED, "the server refused the user name or password");
}

static hf_status greeting_status(const redisReply *reply)
{
    /* An ACL need not allow PING: any answer to it shows that this is Redis. */
    if (reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, "NOPERM", 6) == 0)
        return HF_OK;
    return hfi_redis_reply_status(reply, NULL);
}

static hf_status select_status(const redisReply *reply)
{
    hf_status status = hfi_redis_reply_status(reply, NULL);
    return status == HF_UNSUPPORTED ? hfi_fail_in(HF_INVALID, "cannot select the database")
                                    : status;
}

static hf_status greet(struct hfi_redis *redis, struct hfi_redis_connection *connection,
                       const struct hfi_call *call)
{
    hf_status (*checks[3])(const redisReply *);
    size_t count = 0;
    hf_status status = HF_OK;
    if (redis->password) {
        const char *as_user[] = {"AUTH", redis->user, redis->password};
        const char *as_default[] = {"AUTH", redis->password};
        status = redis->user ? hfi_redis_append(connection, 3, as_user, NULL)
                             : hfi_redis_append(connection, 2, as_default, NULL);
        checks[count++] = login_status;
    }
    if (status == HF_OK && redis->database != 0) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, redis->database);
        status = hfi_redis_append(connection, 2, (const char *[]){"SELECT", number}, NULL);
        checks[count++] = select_status;
    }
    if (status == HF_OK && count == 0) {
        status = hfi_redis_append(connection, 1, (const char *[]){"PING"}, NULL);
        checks[count++] = greeting_status;
    }
    if (status == HF_OK)
        status = hfi_redis_flush(connection, call);

    for (size_t i = 0; i < count && status == HF_OK; i++) {
        redisReply *reply;
        status = hfi_redis_read(connection, &reply, call);
        if (status != HF_OK)
            break;
        status = checks[i](reply);
        if (hfi_redis_reply_will_pass(reply))
            hfi_reached(&redis->base);
        freeReplyObject(reply);
    }
    return status;
}

hf_status hfi_redis_connect(struct hfi_redis *redis, const struct hfi_redis_address *address,
                            struct hfi_redis_connection **connection, const struct hfi_call *call)
{
    *connection = NULL;
    struct hfi_redis_connection *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->fd = -1;
    made->reader = new_reader(made);

    hf_status status;
    if (!made->reader)
        status = hfi_no_memory();
    else if (address->port)
        status = hfi_connect_tcp(address->host, address->port, &made->fd, call);
    else
        status = hfi_connect_unix(address->host, &made->fd, call);
    if (status == HF_OK)
        status = greet(redis, made, call);

    if (status == HF_OK)
        *connection = made;
    else
        hfi_redis_disconnect(made);
    return status;
}
