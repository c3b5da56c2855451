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

/* The command leaves when a reply is next wanted and none has arrived. */
static void append(struct client *client, int count, const char **words)
{
    if (redisAppendCommandArgv(client->context, count, words, NULL) != REDIS_OK)
        errx(1, "%s: %s", words[0], client->context->errstr);
}

static redisReply *next_reply(struct client *client, int expected_type)
{
    redisReply *reply;
    if (redisGetReply(client->context, (void **)&reply) != REDIS_OK)
        errx(1, "the floor: %s", client->context->errstr);
    if (reply->type != expected_type)
        errx(1, "the floor: %s", reply->str ? reply->str : "refused");
    return reply;
}

static void *open_client(const char *url)
{
    struct client *client = allocate(1, sizeof *client);
    client->context = redisConnect("127.0.0.1", (int)number(strrchr(url, ':') + 1));
    if (!client->context || client->context->err)
        errx(1, "cannot connect to %s", url);
    append(client, 3, (const char *[]){"SCRIPT", "LOAD", release_script});
    redisReply *reply = next_reply(client, REDIS_REPLY_STRING);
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

static void send_take(struct lock *lock)
{
    struct client *client = lock->client;
    snprintf(lock->proof, sizeof lock->proof, "%" PRIu64, ++client->locks);
    append(client, 6, (const char *[]){"SET", lock->name, lock->proof, "NX", "PX", "30000"});
}

static void read_take(struct client *client)
{
    freeReplyObject(next_reply(client, REDIS_REPLY_STATUS));
}

static void send_release(struct lock *lock)
{
    struct client *client = lock->client;
    append(client, 5, (const char *[]){"EVALSHA", client->sha1, "1", lock->name, lock->proof});
}

static void read_release(struct client *client)
{
    redisReply *reply = next_reply(client, REDIS_REPLY_INTEGER);
    if (reply->integer != 1)
        errx(1, "the lock was lost");
    freeReplyObject(reply);
}

static void take(struct lock *lock)
{
    send_take(lock);
    read_take(lock->client);
}

static void release(struct lock *lock)
{
    send_release(lock);
    read_release(lock->client);
}

/* Replies come in the order of the commands, so the locks take their turns in a ring. */
static int64_t fly(void *client, struct lock *locks, int64_t count, int64_t end)
{
    for (int64_t i = 0; i < count; i++)
        send_take(&locks[i]);
    int64_t grants = 0;
    for (bool again = true; again; grants += count) {
        for (int64_t i = 0; i < count; i++) {
            read_take(client);
            send_release(&locks[i]);
        }
        again = now_ns() < end;
        for (int64_t i = 0; i < count; i++) {
            read_release(client);
            if (again)
                send_take(&locks[i]);
        }
    }
    return grants;
}

const struct library redis_floor = {"floor", open_client, close_client, take, release, fly};
