/* A pop watches the queue itself, so that anyone's push wakes it and it takes nothing meanwhile.
 * But a push wakes all who watch, so the pops of all clients take turns.
 *
 * Turns come in rounds. The pop that creates the key `round`, which expires, has one turn and puts
 * a second in the list `turns`. The other pops block on that list. A turn is the time that is left
 * of its round, and a pop that leaves puts it back. With two, one watcher can die unnoticed.
 *
 * Nothing but speed depends on these keys: a pop with no turn looks at the queue every few seconds,
 * and one to which the server refuses them just watches. */
#include "store/redis/layouts/collection_wait.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "store/redis/layouts/collection.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/queries.h"

static const struct hfi_redis_script turn_script = {
#include "turn.lua.inc"
    ,
#include "turn.lua.sha1"
};

enum {
    ROUND_MS = 5000,
    /* A turn outlasts its round, so that its pop can then begin the next one. */
    TURN_MS = ROUND_MS + 10,
    SECONDS_SIZE = 32
};

/* Redis rounds a timeout down to milliseconds, and takes 0 to mean for ever. */
static const char *as_seconds(char text[SECONDS_SIZE], int64_t ms)
{
    snprintf(text, SECONDS_SIZE, "%" PRId64 ".%03d5", ms / 1000, (int)(ms % 1000));
    return text;
}

/* Moving a list's first element to the front of the same list waits for one and changes nothing.
 * It sets *must_poll if the server will not do that: it lacks BLMOVE, or is full. The commands that
 * block even then either take an element or reorder the list. */
static hf_status block(struct hfi_redis *redis, const char *key, int64_t wait_ms, bool *must_poll,
                       const struct hfi_call *call)
{
    char seconds[SECONDS_SIZE];
    struct hfi_redis_request request;
    hfi_redis_command(&request, "BLMOVE", key);
    hfi_redis_add(&request, key);
    hfi_redis_add(&request, "LEFT");
    hfi_redis_add(&request, "LEFT");
    hfi_redis_add(&request, as_seconds(seconds, wait_ms));
    hf_status status =
        hfi_redis_run(redis, &request, 1, HFI_REDIS_BLOCKING | HFI_REDIS_SEPARATE, call);
    if (status == HF_OK) {
        status = hfi_redis_refusal(&request);
        if (status == HF_UNSUPPORTED)
            redis->no_blmove = true;
        if (status == HF_OK && request.reply->type == REDIS_REPLY_NIL)
            status = HF_NOT_FOUND;
        /* For a key of another type, the poll says what that holds. */
        *must_poll = status == HF_UNSUPPORTED || status == HF_INVALID ||
                     hfi_redis_reply_says(request.reply, "OOM");
    }
    freeReplyObject(request.reply);
    return status;
}

static hf_status poll_length(struct hfi_store *store, const char *key, hfi_time until,
                             const struct hfi_call *call)
{
    enum { POLL_MS = 50, FULL_PAUSE = 10 };
    struct hfi_call pause = *call;
    pause.deadline = until;
    for (;;) {
        struct hfi_redis_request request;
        hfi_redis_command(&request, "LLEN", key);
        hf_status status = hfi_redis_run_typed(store, &request, "list", 0, call);
        bool empty = status == HF_OK && request.reply->integer == 0;
        freeReplyObject(request.reply);
        if (!empty)
            return status;
        status = hfi_back_off(FULL_PAUSE, POLL_MS, &pause);
        if (status != HF_OK)
            return status == HF_CANCELLED ? status : HF_NOT_FOUND;
    }
}

hf_status hfi_redis_collection_await(struct hfi_store *store, const char *name, int64_t wait_ms,
                                     const struct hfi_call *call)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_collection_key(key, store, name);
    hfi_time until = hfi_after(hfi_now(), wait_ms);
    bool must_poll = redis->no_blmove;
    hf_status status = must_poll ? HF_OK : block(redis, key, wait_ms, &must_poll, call);
    return must_poll ? poll_length(store, key, until, call) : status;
}

/* It is in the queue's slot, so a pop depends on no other node of a Cluster. */
static void key_beside(char key[HFI_REDIS_DERIVED_SIZE], const struct hfi_store *store,
                       const char *kind, const char *name)
{
    if (store->compat)
        hfi_redis_peer_key_beside(key, store, kind, name);
    else
        hfi_redis_key(key, store, kind, name);
}

static void offer_to_full_server(struct hfi_store *store, const char *key, hfi_time length,
                                 const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_script(&request, &turn_script, 1, key);
    hfi_redis_add_int(&request, length);
    hfi_redis_add_int(&request, TURN_MS);
    (void)hfi_redis_run_int(hfi_redis_of(store), &request, 0, &(int64_t){0}, call);
}

/* Puts a turn in the list. With `alone`, it replaces any that earlier rounds have left there. */
static hf_status offer_turn(struct hfi_store *store, const char *name, hfi_time length, bool alone,
                            const struct hfi_call *call)
{
    char key[HFI_REDIS_DERIVED_SIZE];
    key_beside(key, store, "turns", name);
    struct hfi_redis_request requests[3];
    hfi_redis_command(&requests[0], "DEL", key);
    hfi_redis_command(&requests[1], "RPUSH", key);
    hfi_redis_add_int(&requests[1], length);
    hfi_redis_command(&requests[2], "PEXPIRE", key);
    hfi_redis_add_int(&requests[2], TURN_MS);
    size_t first = alone ? 0 : 1;
    hf_status status =
        hfi_redis_run(hfi_redis_of(store), &requests[first], 3 - first, HFI_REDIS_SEPARATE, call);
    bool is_full = status == HF_OK && hfi_redis_reply_says(requests[1].reply, "OOM");
    for (size_t i = first; i < 3; i++)
        freeReplyObject(requests[i].reply);
    if (is_full)
        offer_to_full_server(store, key, length, call);
    return status;
}

/* HF_BUSY if a round is under way. A refusal is HF_OK, like a round that has begun. */
static hf_status begin_round(struct hfi_store *store, const char *name, const struct hfi_call *call)
{
    char key[HFI_REDIS_DERIVED_SIZE];
    key_beside(key, store, "round", name);
    struct hfi_redis_request request;
    hfi_redis_command(&request, "SET", key);
    hfi_redis_add(&request, "1");
    hfi_redis_add(&request, "NX");
    hfi_redis_add(&request, "PX");
    hfi_redis_add_int(&request, ROUND_MS);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, HFI_REDIS_SEPARATE, call);
    if (status == HF_OK && request.reply->type == REDIS_REPLY_NIL)
        status = HF_BUSY;
    else if (status == HF_OK && request.reply->type != REDIS_REPLY_ERROR)
        status = offer_turn(store, name, TURN_MS * HFI_MS, true, call);
    freeReplyObject(request.reply);
    return status;
}

/* Sets *length to that of the turn, or to 0 if none came. If the reply is lost or a refusal, it
 * leaves *length alone. */
static hf_status receive_turn(struct hfi_store *store, const char *name, int64_t wait_ms,
                              hfi_time *length, const struct hfi_call *call)
{
    char key[HFI_REDIS_DERIVED_SIZE];
    char seconds[SECONDS_SIZE];
    key_beside(key, store, "turns", name);
    struct hfi_redis_request request;
    hfi_redis_command(&request, "BLPOP", key);
    hfi_redis_add(&request, as_seconds(seconds, wait_ms));
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1,
                                     HFI_REDIS_BLOCKING | HFI_REDIS_SEPARATE, call);
    int64_t given;
    if (status == HF_OK && request.reply->type == REDIS_REPLY_NIL)
        *length = 0;
    else if (status == HF_OK && hfi_redis_reply_is(request.reply, "ss") &&
             hfi_parse_int(request.reply->element[1]->str, &given))
        *length = hfi_max(1, hfi_min(given, *length));
    freeReplyObject(request.reply);
    return status;
}

hf_status hfi_redis_collection_await_turn(struct hfi_store *store, const char *name,
                                          int64_t wait_ms, hfi_time *turn_end,
                                          const struct hfi_call *call)
{
    /* A request that fails may have got a turn, and one too many is better than one lost. */
    hfi_time length = TURN_MS * HFI_MS;
    /* This one does not block, so it has no more than a timeout=. */
    struct hfi_call prompt = hfi_call_slice(call, store->timeout_ms);
    hf_status status = begin_round(store, name, &prompt);
    if (status == HF_BUSY)
        status = receive_turn(store, name, wait_ms, &length, call);
    *turn_end = length > 0 ? hfi_now() + length : 0;
    return status;
}

/* One that is over is passed on too, so that someone begins the next round. */
void hfi_redis_collection_pass_turn(struct hfi_store *store, const char *name, hfi_time turn_end,
                                    const struct hfi_call *call)
{
    (void)offer_turn(store, name, hfi_max(turn_end - hfi_now(), 0), false, call);
}
