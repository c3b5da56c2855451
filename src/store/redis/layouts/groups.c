#include "store/redis/layouts/groups.h"

#include <stdlib.h>

#include "base/text.h"
#include "store/redis/topology/routing.h"

/* Enough for most members' words. */
enum { MEMBER_BYTES = 160 };

struct group {
    struct hfi_redis_member **members;
    size_t count;
    struct hfi_redis_words words;
    char key[HFI_REDIS_KEY_SIZE];
};

/* Puts the members in `order`, and gives the size of each group and how many there are. */
static size_t divide(struct hfi_redis_member *members, size_t count, bool by_bucket, size_t most,
                     struct hfi_redis_member **order, size_t *sizes)
{
    unsigned buckets[HFI_BATCH_MAX];
    size_t starts[HFI_BUCKETS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        buckets[i] = by_bucket ? hfi_bucket(members[i].name) : 0;
        starts[buckets[i] + 1]++;
    }
    size_t groups = 0;
    for (size_t bucket = 0; bucket < (by_bucket ? HFI_BUCKETS : 1); bucket++) {
        for (size_t left = starts[bucket + 1]; left > 0; left -= sizes[groups++])
            sizes[groups] = left < most ? left : most;
        starts[bucket + 1] += starts[bucket];
    }
    for (size_t i = 0; i < count; i++)
        order[starts[buckets[i]]++] = &members[i];
    return groups;
}

static void write_group(struct hfi_store *store, const struct hfi_redis_group_script *script,
                        struct group *group, struct hfi_redis_request *request)
{
    int64_t lease_ms = 0;
    group->words = (struct hfi_redis_words){0};
    hfi_redis_words_reserve(&group->words, (group->count + 1) * MEMBER_BYTES);
    for (size_t i = 0; i < group->count; i++) {
        const struct hfi_redis_member *member = group->members[i];
        hfi_redis_words_add(&group->words, group->key,
                            hfi_redis_key(group->key, store, "lock", member->name));
        if (member->lease_ms > 0 && (lease_ms == 0 || member->lease_ms < lease_ms))
            lease_ms = member->lease_ms;
    }
    size_t keys = group->count + script->write(store, &group->words, group->members, group->count);
    hfi_redis_long_script(request, &script->script, keys, group->key, &group->words);
    request->lease_ms = lease_ms;
}

/* False if the reply makes no sense. */
static bool read_group(struct hfi_store *store, const struct hfi_redis_group_script *script,
                       const struct group *group, const struct hfi_redis_request *request)
{
    bool refused = request->reply && request->reply->type == REDIS_REPLY_ERROR;
    if (refused && hfi_redis_reply_says(request->reply, "CROSSSLOT"))
        hfi_redis_of(store)->sharded = true;
    for (size_t i = 0; i < group->count; i++) {
        group->members[i]->failed = refused;
        group->members[i]->unsent = request->unsent;
    }
    return !request->reply || refused ||
           script->read(store, request->reply, group->members, group->count);
}

hf_status hfi_redis_run_groups(struct hfi_store *store, const struct hfi_redis_group_script *script,
                               struct hfi_redis_member *members, size_t count, unsigned flags,
                               const struct hfi_call *call)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    struct hfi_redis_member *order[HFI_BATCH_MAX];
    size_t sizes[HFI_BATCH_MAX];
    /* A proxy may send a script to the shard of its first key, whatever the others are. */
    bool by_bucket = !redis->standalone || redis->sharded;
    size_t total = divide(members, count, by_bucket, script->most, order, sizes);
    if (total == 0)
        return HF_OK;
    struct hfi_redis_request *requests = malloc(total * (sizeof *requests + sizeof(struct group)));
    if (!requests)
        return hfi_no_memory();
    struct group *groups = (struct group *)(requests + total);
    for (size_t i = 0, first = 0; i < total; first += sizes[i++]) {
        groups[i].members = order + first;
        groups[i].count = sizes[i];
        write_group(store, script, &groups[i], &requests[i]);
    }

    hf_status status = hfi_redis_run(redis, requests, total, flags | HFI_REDIS_SEPARATE, call);
    for (size_t i = 0; i < total; i++) {
        if (!read_group(store, script, &groups[i], &requests[i]))
            status = hfi_redis_unexpected();
        freeReplyObject(requests[i].reply);
        free(groups[i].words.bytes);
    }
    free(requests);
    return status;
}
