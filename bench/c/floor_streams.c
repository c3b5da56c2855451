/* A hand-written consumer group on a Redis stream: XADD, XREADGROUP and XACK. It does not trim the
 * stream, nor look for the entries of consumers that died. */
#include <err.h>
#include <hiredis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "task_queue.h"

struct consumer {
    redisContext *context;
    const char *stream;
    char name[16];
};

static redisReply *ask(struct consumer *consumer, int expected_type, int count, const char **words)
{
    redisReply *reply = redisCommandArgv(consumer->context, count, words, NULL);
    if (!reply)
        errx(1, "%s: %s", words[0], consumer->context->errstr);
    if (reply->type != expected_type)
        errx(1, "%s: %s", words[0], reply->str ? reply->str : "an unexpected reply");
    return reply;
}

static void *open_consumer(const char *url, const char *stream)
{
    static int consumers;
    struct consumer *consumer = allocate(1, sizeof *consumer);
    consumer->stream = stream;
    consumer->context = redisConnect("127.0.0.1", (int)number(strrchr(url, ':') + 1));
    if (!consumer->context || consumer->context->err)
        errx(1, "cannot connect to %s", url);
    snprintf(consumer->name, sizeof consumer->name, "%d", ++consumers);
    if (consumers == 1) {
        const char *create[] = {"XGROUP", "CREATE", stream, "workers", "0", "MKSTREAM"};
        freeReplyObject(ask(consumer, REDIS_REPLY_STATUS, 6, create));
    }
    return consumer;
}

static void add(void *handle, const char *value)
{
    struct consumer *consumer = handle;
    const char *words[] = {"XADD", consumer->stream, "*", "value", value};
    freeReplyObject(ask(consumer, REDIS_REPLY_STRING, 5, words));
}

static int64_t work(void *handle)
{
    struct consumer *consumer = handle;
    const char *read[] = {"XREADGROUP", "GROUP", "workers", consumer->name,   "COUNT", "1",
                          "BLOCK",      "0",     "STREAMS", consumer->stream, ">"};
    redisReply *streams = ask(consumer, REDIS_REPLY_ARRAY, 11, read);
    const redisReply *entry = streams->element[0]->element[1]->element[0];
    int64_t serial = strtoll(entry->element[1]->element[1]->str, NULL, 10);

    const char *acknowledge[] = {"XACK", consumer->stream, "workers", entry->element[0]->str};
    redisReply *acknowledged = ask(consumer, REDIS_REPLY_INTEGER, 4, acknowledge);
    if (acknowledged->integer != 1)
        errx(1, "the entry was not pending");
    freeReplyObject(acknowledged);
    freeReplyObject(streams);
    return serial;
}

const struct task_queue streams_floor = {"streams", false, open_consumer, add, work};
