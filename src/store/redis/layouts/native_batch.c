#include "store/redis/layouts/native_batch.h"

#include <string.h>

#include "base/text.h"
#include "store/redis/layouts/groups.h"
#include "store/redis/layouts/native.h"
#include "store/redis/layouts/steps.h"

/* A contended lock takes ten times as long as a free one, so a script serves only this many. */
enum { SLOW_STEPS_MAX = 32, PUT_OFF = -1 };

static struct hfi_step *step_of(const struct hfi_redis_member *member)
{
    return member->job;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || strcmp(a, b) == 0;
}

/* Whether two claims differ only in name and id. */
static bool are_alike(const struct hfi_step *a, const struct hfi_step *b)
{
    return a->ask.queue == b->ask.queue && a->ask.tokens == b->ask.tokens &&
           a->ask.lease_ms == b->ask.lease_ms && a->ask.wait_lease_ms == b->ask.wait_lease_ms &&
           a->claim->mode == b->claim->mode && a->claim->limit == b->claim->limit &&
           a->claim->pid == b->claim->pid && a->claim->host == b->claim->host &&
           same_text(a->claim->label, b->claim->label);
}

static size_t write_counters(struct hfi_store *store, struct hfi_redis_words *words,
                             struct hfi_redis_member *const *claims, size_t count)
{
    bool written[HFI_BUCKETS] = {0};
    size_t counters = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned bucket = hfi_bucket(claims[i]->name);
        if (written[bucket])
            continue;
        char key[HFI_REDIS_KEY_SIZE];
        hfi_redis_words_add(words, key, hfi_redis_counter_key(key, store, claims[i]->name));
        written[bucket] = true;
        counters++;
    }
    return counters;
}

static void write_run(struct hfi_redis_words *words, size_t last, const struct hfi_step *step)
{
    char holder[HFI_REDIS_HOLDER_SIZE];
    hfi_redis_words_add_int(words, (int64_t)last);
    hfi_redis_words_add(words, holder, hfi_redis_native_holder(holder, step->claim));
    hfi_redis_words_add_int(words, step->ask.tokens);
    hfi_redis_words_add_int(words, step->ask.lease_ms);
    hfi_redis_words_add_int(words, step->ask.queue ? step->ask.wait_lease_ms : 0);
}

static size_t write_batch(struct hfi_store *store, struct hfi_redis_words *words,
                          struct hfi_redis_member *const *members, size_t count)
{
    size_t releases = 0;
    int64_t most_tokens = 1;
    for (size_t i = 0; i < count; i++) {
        if (step_of(members[i])->kind == HFI_STEP_RELEASE)
            releases++;
        else
            most_tokens = hfi_max(most_tokens, step_of(members[i])->ask.tokens);
    }
    size_t counters = write_counters(store, words, members + releases, count - releases);
    hfi_redis_words_add_int(words, (int64_t)releases);
    hfi_redis_words_add_int(words, (int64_t)count);
    hfi_redis_words_add_int(words, most_tokens);
    hfi_redis_words_add_int(words, SLOW_STEPS_MAX);
    for (size_t i = 0; i < count; i++) {
        char start[HFI_CLAIM_ID_LENGTH + 5];
        char *id_end =
            mempcpy(mempcpy(start, "1 ", 2), step_of(members[i])->claim->id, HFI_CLAIM_ID_LENGTH);
        hfi_redis_words_add(words, start, (size_t)((char *)mempcpy(id_end, " h ", 3) - start));
    }
    for (size_t i = releases; i < count; i++)
        if (i + 1 == count || !are_alike(step_of(members[i]), step_of(members[i + 1])))
            write_run(words, i + 1, step_of(members[i]));
    return counters;
}

static bool read_batch(struct hfi_store *store, const redisReply *reply,
                       struct hfi_redis_member *const *members, size_t count)
{
    static const redisReply released = {.type = REDIS_REPLY_INTEGER, .integer = 1};
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements % 2 == 0)
        return false;
    const redisReply *unusual[HFI_BATCH_MAX] = {0};
    for (size_t i = 1; i < reply->elements; i += 2) {
        const redisReply *number = reply->element[i];
        if (number->type != REDIS_REPLY_INTEGER || number->integer < 1 ||
            number->integer > (long long)count)
            return false;
        unusual[number->integer - 1] = reply->element[i + 1];
    }
    for (size_t i = 0; i < count; i++) {
        struct hfi_step *step = step_of(members[i]);
        const redisReply *usual = step->kind == HFI_STEP_RELEASE ? &released : reply->element[0];
        members[i]->failed = unusual[i] && unusual[i]->type == REDIS_REPLY_NIL;
        members[i]->put_off = unusual[i] && unusual[i]->integer == PUT_OFF;
        if (!members[i]->failed && !members[i]->put_off)
            hfi_redis_end_step(store, step, unusual[i] ? unusual[i] : usual);
    }
    return true;
}

static const struct hfi_redis_group_script batch_script = {{
#include "batch.lua.inc"
                                                               ,
#include "batch.lua.sha1"
                                                           },
                                                           .most = HFI_BATCH_MAX,
                                                           .write = write_batch,
                                                           .read = read_batch};

/* Sends the steps that were put off, in scripts so short that none is put off again. */
static hf_status send_put_off(struct hfi_store *store, struct hfi_redis_member *members,
                              size_t count, unsigned flags, const struct hfi_call *call)
{
    struct hfi_redis_member again[HFI_BATCH_MAX];
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        if (members[i].put_off)
            again[left++] = members[i];
    struct hfi_redis_group_script short_script = batch_script;
    short_script.most = SLOW_STEPS_MAX;
    hf_status status = hfi_redis_run_groups(store, &short_script, again, left, flags, call);
    for (size_t i = 0, next = 0; i < count; i++)
        if (members[i].put_off)
            members[i].failed = again[next++].failed;
    return status;
}

/* Gives each failed step of one kind a script of its own. */
static hf_status send_failed(struct hfi_store *store, const struct hfi_redis_member *members,
                             size_t count, enum hfi_step_kind kind, const struct hfi_call *call)
{
    struct hfi_step *failed[HFI_BATCH_MAX];
    size_t failures = 0;
    for (size_t i = 0; i < count; i++)
        if (members[i].failed && step_of(&members[i])->kind == kind)
            failed[failures++] = step_of(&members[i]);
    return hfi_redis_send_steps(store, failed, failures, call);
}

static hf_status send_together(struct hfi_store *store, struct hfi_step *steps, size_t count,
                               const struct hfi_call *call)
{
    struct hfi_redis_member members[HFI_BATCH_MAX];
    for (size_t i = 0; i < count; i++)
        members[i] = (struct hfi_redis_member){
            steps[i].claim->name, &steps[i],
            .lease_ms = steps[i].kind == HFI_STEP_CLAIM ? steps[i].ask.lease_ms : 0};
    unsigned flags = hfi_redis_step_flags(steps[count - 1].kind);
    hf_status status = hfi_redis_run_groups(store, &batch_script, members, count, flags, call);
    if (status == HF_OK)
        status = send_put_off(store, members, count, flags, call);
    /* Apart, or a claim could overtake a release whose script the server has yet to be given. */
    if (status == HF_OK)
        status = send_failed(store, members, count, HFI_STEP_RELEASE, call);
    if (status == HF_OK)
        status = send_failed(store, members, count, HFI_STEP_CLAIM, call);
    for (size_t i = 0; i < count; i++)
        steps[i].answer.unsent = members[i].unsent;
    return status;
}

hf_status hfi_redis_native_batch(struct hfi_store *store, struct hfi_step *steps, size_t count,
                                 const struct hfi_call *call)
{
    return hfi_redis_send_batch(send_together, store, steps, count, call);
}
