/* The least that a safe Redis lock can do: SET NX PX, then a script that compares and deletes. */
#include <err.h>
#include <hiredis.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

static const char release_script[] =
    "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0";

struct client {
    redisContext *context;
    char sha1[41];
    uint64_t locks;
};

static redisReply *ask(struct client *client, int count, const char **words, int expected_type)
{
    redisReply *reply = redisCommandArgv(client->context, count, words, NULL);
    if (!reply)
        errx(1, "%s: %s", words[0], client->context->errstr);
    if (reply->type != expected_type)
        errx(1, "%s: %s", words[0], reply->str ? reply->str : "refused");
    return reply;
}

static void *open_client(const char *url)
{
    struct client *client = allocate(1, sizeof *client);
    client->context = redisConnect("127.0.0.1", (int)number(strrchr(url, ':') + 1));
    if (!client->context || client->context->err)
        errx(1, "cannot connect to %s", url);
    redisReply *reply =
        ask(client, 3, (const char *[]){"SCRIPT", "LOAD", release_script}, REDIS_REPLY_STRING);
    snprintf(client->sha1, sizeof client->sha1, "%s", reply->str);
    freeReplyObject(reply);
    return client;
}

static void close_client(void *arg)
{
    struct client *client = arg;
    redisFree(client->context);
    free(client);
}

static void take(struct lock *lock)
{
    struct client *client = lock->client;
    snprintf(lock->proof, sizeof lock->proof, "%" PRIu64, ++client->locks);
    const char *words[] = {"SET", lock->name, lock->proof, "NX", "PX", "30000"};
    freeReplyObject(ask(client, 6, words, REDIS_REPLY_STATUS));
}

static void release(struct lock *lock)
{
    struct client *client = lock->client;
    const char *words[] = {"EVALSHA", client->sha1, "1", lock->name, lock->proof};
    redisReply *reply = ask(client, 5, words, REDIS_REPLY_INTEGER);
    if (reply->integer != 1)
        errx(1, "the lock was lost");
    freeReplyObject(reply);
}

const struct library redis_floor = {"floor", open_client, close_client, take, release};
