/* Versioned records. Each attempt reads the record's node, decides, and writes only if the node has
 * not changed; if it has, the attempt starts again.
 *
 * A node's own version starts from 0 whenever it is created, so it cannot tell one life of a record
 * from the next. Each life therefore has a child with a random name, which every write checks. The
 * version that users see is the zxid of the write, which the ensemble never repeats. */
#include "store/zookeeper/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "store/zookeeper/path.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/tree.h"

/* The data is "holdfast1 LIFE FENCE VERSION\n" and the value. */
enum { FORMAT, LIFE, FENCE, VERSION, FIELD_COUNT };
enum { HEADER_SIZE = 96, LONGEST_PAUSE_MS = 20 };
enum { VERSION_OF_THIS_WRITE = -1 }; /* stored by a put, which cannot know its own zxid */

struct attempt {
    struct zk_store *zk;
    const struct hfi_call *call;
    char folder[ZK_PATH_SIZE];
    char path[ZK_PATH_SIZE];
    struct zk_reply node; /* as it was read */
    bool again;           /* it has changed since, or what was read may be out of date */
    struct contents {
        int64_t life; /* 0 if there is no node */
        int64_t fence;
        int64_t version; /* HF_VERSION_ABSENT in a node that only keeps a fence */
        const char *value;
        size_t size;
    } found;
};

static hf_status decode(struct attempt *attempt)
{
    struct contents *found = &attempt->found;
    char *rest = attempt->node.value;
    char *end = memchr(rest, '\n', attempt->node.size);
    char *fields[FIELD_COUNT] = {0};
    if (end) {
        *end++ = '\0';
        for (size_t i = 0; i < FIELD_COUNT; i++)
            fields[i] = strsep(&rest, " ");
    }
    if (!fields[VERSION] || strcmp(fields[FORMAT], "holdfast1") != 0 ||
        !hfi_parse_int(fields[LIFE], &found->life) || found->life <= 0 ||
        !hfi_parse_int(fields[FENCE], &found->fence) ||
        !hfi_parse_int(fields[VERSION], &found->version) || found->version < VERSION_OF_THIS_WRITE)
        return hfi_fail(HF_UNSUPPORTED, "%s is in a newer format or is not a record; %s",
                        attempt->path, "upgrade holdfast, or check the namespace");
    if (found->version == VERSION_OF_THIS_WRITE)
        found->version = attempt->node.stat.mzxid;
    found->value = end;
    found->size = attempt->node.size - (size_t)(end - attempt->node.value);
    return HF_OK;
}

/* Without `fresh`, a follower may answer from the past. */
static hf_status load(struct attempt *attempt, bool fresh)
{
    free(attempt->node.value);
    attempt->found = (struct contents){.value = ""};
    attempt->again = false;
    struct zk_request requests[] = {{.verb = fresh ? ZK_CONFIRM : ZK_SKIP},
                                    {ZK_GET, .path = attempt->path}};
    hf_status status = hfi_zk_run(attempt->zk, requests, 2, NULL, attempt->call);
    attempt->node = requests[1].reply;
    if (status != HF_OK || attempt->node.rc == ZNONODE)
        return status;
    return attempt->node.rc == ZOK ? decode(attempt) : hfi_zk_refused(attempt->zk, &requests[1]);
}

static size_t plan(const struct attempt *attempt, const char *child, const char *data, size_t size,
                   zoo_op_t steps[ZK_MULTI_MAX])
{
    int version = attempt->node.stat.version;
    if (!data) {
        zoo_delete_op_init(&steps[0], child, -1);
        zoo_delete_op_init(&steps[1], attempt->path, version);
        return 2;
    }
    if (attempt->found.life) {
        zoo_check_op_init(&steps[0], child, -1);
        zoo_set_op_init(&steps[1], attempt->path, data, (int)size, version, NULL);
        return 2;
    }
    /* In a transaction, only setting data reports the zxid. */
    zoo_create_op_init(&steps[0], attempt->path, "", 0, attempt->zk->acl, 0, NULL, 0);
    zoo_create_op_init(&steps[1], child, "", 0, attempt->zk->acl, 0, NULL, 0);
    zoo_set_op_init(&steps[2], attempt->path, data, (int)size, -1, NULL);
    return 3;
}

/* Replaces what was loaded, or sets `again`. Contents with neither value nor fence need no node. */
static hf_status save(struct attempt *attempt, struct contents next, int64_t *zxid)
{
    next.life = attempt->found.life ? attempt->found.life : (int64_t)(hfi_random() >> 1 | 1);
    char life[24];
    char child[ZK_PATH_SIZE];
    snprintf(life, sizeof life, "%" PRId64, next.life);
    char *data = NULL;
    size_t size = 0;
    if (next.version != HF_VERSION_ABSENT || next.fence) {
        if (!(data = malloc(HEADER_SIZE + next.size)))
            return hfi_no_memory();
        size = (size_t)snprintf(data, HEADER_SIZE, "holdfast1 %s %" PRId64 " %" PRId64 "\n", life,
                                next.fence, next.version);
        memcpy(data + size, next.value, next.size);
        size += next.size;
    }
    zoo_op_t steps[ZK_MULTI_MAX];
    struct zk_request request = {ZK_MULTI, attempt->path, .steps = steps};
    request.size = plan(attempt, hfi_zk_join(child, attempt->path, life), data, size, steps);
    struct zk_round_trip trip;
    hf_status status = hfi_zk_run(attempt->zk, &request, 1, &trip, attempt->call);
    free(data);
    if (status != HF_OK)
        return (status == HF_UNAVAILABLE || status == HF_CANCELLED) && trip.sent ? HF_IN_DOUBT
                                                                                 : status;
    if (request.reply.rc == ZNOAUTH)
        return hfi_zk_refused(attempt->zk, &request);
    *zxid = request.reply.stat.mzxid;
    if (request.reply.rc == ZNONODE && !attempt->found.life)
        status = hfi_zk_make_path(attempt->zk, attempt->folder, SIZE_MAX, attempt->call);
    attempt->again = status == HF_OK && request.reply.rc != ZOK;
    return status;
}

/* Ends an attempt that leaves the value alone, but must remember the fence and not rest on the
 * past. */
static hf_status conclude(struct attempt *attempt, int64_t fence, bool fresh, hf_status verdict)
{
    if (fence <= attempt->found.fence) {
        attempt->again = !fresh;
        return verdict;
    }
    struct contents next = attempt->found;
    next.fence = fence;
    hf_status status = save(attempt, next, &(int64_t){0});
    if (status == HF_OK)
        return verdict;
    if (status != HF_IN_DOUBT)
        return status;
    return hfi_call_cancelled(attempt->call) ? HF_CANCELLED : HF_UNAVAILABLE;
}

static hf_status get_once(struct attempt *attempt, int64_t fence)
{
    hf_status status = load(attempt, true);
    if (status != HF_OK)
        return status;
    if (fence && fence < attempt->found.fence)
        return HF_FENCED;
    return conclude(attempt, fence, true, attempt->found.version ? HF_OK : HF_NOT_FOUND);
}

static hf_status write_once(struct attempt *attempt, const struct hfi_record_write *write,
                            bool fresh, int64_t *version)
{
    hf_status status = load(attempt, fresh);
    if (status != HF_OK)
        return status;
    const struct contents *found = &attempt->found;
    if (write->fence && write->fence < found->fence)
        return HF_FENCED;
    if (write->expected != HF_VERSION_ANY && write->expected != found->version)
        return conclude(attempt, write->fence, fresh, HF_CONFLICT);
    if (!write->value && found->version == HF_VERSION_ABSENT)
        return conclude(attempt, write->fence, fresh, HF_NOT_FOUND);
    struct contents next = {.fence = hfi_max(write->fence, found->fence),
                            .version = write->value ? VERSION_OF_THIS_WRITE : HF_VERSION_ABSENT,
                            .value = write->value ? write->value : "",
                            .size = write->size};
    return save(attempt, next, version);
}

static void begin(struct attempt *attempt, struct hfi_store *store, const char *key,
                  const struct hfi_call *call)
{
    *attempt = (struct attempt){.zk = (struct zk_store *)store, .call = call};
    char segment[3 * HF_NAME_MAX + 1];
    hfi_percent_encode(segment, key);
    hfi_zk_join(attempt->path, hfi_zk_records_path(attempt->zk, attempt->folder), segment);
}

/* For `do ... while`. The first repeat is at once; once the call's time is up, load() fails. */
static bool repeat(const struct attempt *attempt, unsigned *repeats)
{
    if (attempt->again && ++*repeats > 1)
        hfi_back_off(*repeats - 2, LONGEST_PAUSE_MS, attempt->call);
    return attempt->again;
}

hf_status hfi_zk_record_get(struct hfi_store *store, const char *key, int64_t fence,
                            hf_record *record, const struct hfi_call *call)
{
    struct attempt attempt;
    begin(&attempt, store, key, call);
    hf_status status;
    unsigned repeats = 0;
    do
        status = get_once(&attempt, fence);
    while (repeat(&attempt, &repeats));
    if (status != HF_OK) {
        free(attempt.node.value);
        return status;
    }
    memmove(attempt.node.value, attempt.found.value, attempt.found.size + 1);
    *record = (hf_record){attempt.node.value, attempt.found.size, attempt.found.version};
    return HF_OK;
}

hf_status hfi_zk_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                              int64_t *version, const struct hfi_call *call)
{
    struct attempt attempt;
    begin(&attempt, store, write->key, call);
    hf_status status;
    unsigned repeats = 0;
    do
        status = write_once(&attempt, write, repeats > 0, version);
    while (repeat(&attempt, &repeats));
    free(attempt.node.value);
    return status;
}
