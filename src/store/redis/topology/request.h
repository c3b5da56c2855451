/* Commands and scripts, as a layout sees them: it names a key, and never a server.
 *
 * On a Cluster, a request's keys must share a slot. While that slot migrates, a script fails as
 * soon as it touches a key that is absent, even one that it has just deleted. So delete last. */
#ifndef HOLDFAST_REDIS_REQUEST_H
#define HOLDFAST_REDIS_REQUEST_H

#include "store/redis/wire/reply.h"
#include "store/redis/wire/state.h"
#include "store/redis/wire/words.h"

/* From NAME.lua.inc and NAME.lua.sha1. */
struct hfi_redis_script {
    const char *text;
    const char *sha1;
};

enum { HFI_REDIS_WORDS_MAX = 16, HFI_REDIS_NUMBERS_MAX = 8 };

/* It points at the words that it is given, and into itself, so it cannot be moved. */
struct hfi_redis_request {
    const char *key; /* decides the server; NULL for any */
    const struct hfi_redis_script *script;
    int64_t lease_ms; /* that it grants or extends, or 0. A short one needs a fresher route */
    const char *words[HFI_REDIS_WORDS_MAX];
    size_t sizes[HFI_REDIS_WORDS_MAX];
    int count;
    int number_count;
    char numbers[HFI_REDIS_NUMBERS_MAX][HFI_REDIS_INT_SIZE];
    const struct hfi_redis_words *more; /* any number of words that follow those, or NULL */

    struct hfi_redis_node *server; /* if set, it goes there and is not routed */

    /* Private to hfi_redis_run(). */
    struct hfi_redis_node *node;
    bool pending;
    bool asking;

    /* Set by hfi_redis_run(): a reply for the caller to free, or NULL. It is an error only with
     * HFI_REDIS_SEPARATE. */
    redisReply *reply;
    bool unsent; /* also set by it: none of the requests left for a server */
};

/* Starts the command `name key`. The key may be NULL. */
void hfi_redis_command(struct hfi_redis_request *request, const char *name, const char *key);

/* Starts a call of a script with `key_count` keys: `key`, and the words that are added next. */
void hfi_redis_script(struct hfi_redis_request *request, const struct hfi_redis_script *script,
                      int key_count, const char *key);

/* The same with all of its keys and arguments in `words`. `key` is any one of the keys. */
void hfi_redis_long_script(struct hfi_redis_request *request, const struct hfi_redis_script *script,
                           size_t key_count, const char *key, const struct hfi_redis_words *words);

void hfi_redis_add(struct hfi_redis_request *request, const char *word);
void hfi_redis_add_bytes(struct hfi_redis_request *request, const void *bytes, size_t size);
void hfi_redis_add_int(struct hfi_redis_request *request, int64_t number);

enum hfi_redis_flags {
    /* Not idempotent: failing after it may have applied is HF_IN_DOUBT. Once it is sent, a
     * cancel no longer ends it, but a shutdown does. */
    HFI_REDIS_ONCE = 1,
    /* Its effect must outlast a failover, so a reply counts only once the replicas have it. It
     * must write even when it finds its work done, or there is nothing for them to acknowledge. */
    HFI_REDIS_DURABLE = 2,
    /* It may grant a lock, so restart_wait= withholds it. Use it with HFI_REDIS_DURABLE. */
    HFI_REDIS_GRANT = 4,
    /* It may block on the server, so it gets a connection beyond the pool's limit. Its own timeout
     * should be a few seconds at most, and end before the call does. */
    HFI_REDIS_BLOCKING = 8,
    /* The requests serve different callers, so one that the server refuses must neither fail nor
     * delay the others. It keeps the error as its reply, and does not wait for a slot to migrate.
     */
    HFI_REDIS_SEPARATE = 16,
    /* Its reply is the only copy of what it removes. So once it is sent it gets a whole timeout=,
     * even past the call's deadline or a shutdown. Use it with HFI_REDIS_ONCE. */
    HFI_REDIS_TAKES = 32
};

#endif
