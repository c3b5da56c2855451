#include "store/zookeeper/pipeline.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "store/zookeeper/session.h"

struct slot {
    struct zk_pipeline *pipeline;
    enum zk_verb verb;
    struct zk_reply reply;
    zoo_op_result_t *results; /* one for each step; they follow the slots */
};

/* Requests on their way. libzookeeper writes here, so this outlives a caller that gives up. */
struct zk_pipeline {
    struct zk_pipeline *prev, *next;
    struct zk_session *session;
    struct hfi_parker *caller; /* NULL once it has given up */
    hfi_time sent;
    struct zk_round_trip trip;
    size_t pending;
    size_t count;
    struct slot slots[];
};

bool hfi_zk_answered(int rc)
{
    return rc == ZOK || rc == ZNONODE || rc == ZNODEEXISTS || rc == ZNOTEMPTY || rc == ZNOAUTH ||
           rc == ZBADVERSION;
}

static void free_reply(struct zk_reply *reply)
{
    free(reply->value);
    free((void *)reply->children);
    reply->value = NULL;
    reply->children = NULL;
}

void hfi_zk_free_replies(struct zk_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free_reply(&requests[i].reply);
}

static void free_pipeline(struct zk_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->count; i++)
        free_reply(&pipeline->slots[i].reply);
    free(pipeline);
}

static void finish(struct zk_store *zk, struct zk_pipeline *pipeline)
{
    const struct zk_session *session = pipeline->session;
    pipeline->pending = 0;
    pipeline->trip =
        (struct zk_round_trip){true, session->id, session->lease.length_ms, session->lease.since};
    DL_DELETE(zk->pipelines, pipeline);
    if (pipeline->caller)
        hfi_unpark(pipeline->caller);
    else
        free_pipeline(pipeline);
}

void hfi_zk_fail_pipelines(struct zk_store *zk)
{
    while (zk->pipelines)
        finish(zk, zk->pipelines);
}

static void on_stat(int rc, const struct Stat *stat, const void *data)
{
    struct slot *slot = (struct slot *)data;
    struct zk_pipeline *pipeline = slot->pipeline;
    struct zk_session *session = pipeline->session;
    struct zk_store *zk = session->zk;
    /* The leader checks the session before the permission, and commits a refusal like any write. */
    slot->reply.rc = slot->verb == ZK_CONFIRM && rc == ZNOAUTH ? ZOK : rc;
    if (stat)
        slot->reply.stat = *stat;

    pthread_mutex_lock(&zk->mutex);
    if (hfi_zk_answered(rc)) {
        session->heard = hfi_now();
        hfi_zk_lease_add(&session->lease, (struct zk_exchange){pipeline->sent, session->heard},
                         slot->verb >= ZK_CONFIRM && slot->reply.rc == ZOK);
    }
    if (--pipeline->pending == 0)
        finish(zk, pipeline);
    pthread_mutex_unlock(&zk->mutex);
}

static void on_done(int rc, const void *data)
{
    on_stat(rc, NULL, data);
}

static void on_value(int rc, const char *value, int size, const struct Stat *stat, const void *data)
{
    struct zk_reply *reply = &((struct slot *)data)->reply;
    reply->size = value && size > 0 ? (size_t)size : 0;
    if (rc == ZOK && !(reply->value = calloc(1, reply->size + 1)))
        rc = ZK_NO_MEMORY;
    if (rc == ZOK && value)
        memcpy(reply->value, value, reply->size);
    on_stat(rc, stat, data);
}

static void on_created(int rc, const char *path, const struct Stat *stat, const void *data)
{
    on_value(rc, path, path ? (int)strlen(path) : 0, stat, data);
}

static void on_children(int rc, const struct String_vector *names, const struct Stat *stat,
                        const void *data)
{
    struct zk_reply *reply = &((struct slot *)data)->reply;
    size_t count = rc == ZOK && names->data && names->count > 0 ? (size_t)names->count : 0;
    size_t bytes = count * sizeof(char *);
    for (size_t i = 0; i < count; i++)
        bytes += names->data[i] ? strlen(names->data[i]) + 1 : 1;
    if (count > 0 && (reply->children = (char **)malloc(bytes))) {
        char *next = (char *)(reply->children + count);
        for (size_t i = 0; i < count; i++) {
            reply->children[i] = next;
            next = stpcpy(next, names->data[i] ? names->data[i] : "") + 1;
        }
        reply->size = count;
    }
    on_stat(reply->size == count ? rc : ZK_NO_MEMORY, stat, data);
}

static void on_acl(int rc, struct ACL_vector *acl, struct Stat *stat, const void *data)
{
    for (int i = 0; rc == ZOK && acl->data && i < acl->count; i++)
        if (acl->data[i].id.scheme && strcmp(acl->data[i].id.scheme, "world") == 0)
            ((struct slot *)data)->reply.size |= (unsigned)acl->data[i].perms;
    on_stat(rc, stat, data);
}

static int send_steps(zhandle_t *handle, const zoo_op_t *steps, size_t count, struct slot *slot)
{
    zoo_op_t copy[ZK_MULTI_MAX];
    for (size_t i = 0; i < count; i++) {
        copy[i] = steps[i];
        if (copy[i].type == ZOO_SETDATA_OP)
            copy[i].set_op.stat = &slot->reply.stat;
    }
    /* On an expired session, zoo_amulti() frees a pointer that it never set. Our own flag hears of
     * an expiry late, so ask libzookeeper, whose session cannot expire without reconnecting. */
    if (zoo_state(handle) != ZOO_CONNECTED_STATE)
        return ZCONNECTIONLOSS;
    return zoo_amulti(handle, (int)count, copy, slot->results, on_done, slot);
}

static int send_request(const struct zk_store *zk, const struct zk_request *request,
                        struct slot *slot)
{
    zhandle_t *handle = zk->session->handle;
    const char *path = request->path;
    const char *data = request->data ? request->data : "";
    zoo_op_t check;
    switch (request->verb) {
    case ZK_EXISTS:
        return zoo_aexists(handle, path, request->watch, on_stat, slot);
    case ZK_GET:
        return zoo_aget(handle, path, request->watch, on_value, slot);
    case ZK_CHILDREN:
        return zoo_aget_children2(handle, path, request->watch, on_children, slot);
    case ZK_ACL:
        return zoo_aget_acl(handle, path, on_acl, slot);
    case ZK_CONFIRM:
        zoo_check_op_init(&check, "/", -1);
        return send_steps(handle, &check, 1, slot);
    case ZK_CREATE:
        return zoo_acreate2(handle, path, data, (int)request->size, zk->acl, request->mode,
                            on_created, slot);
    case ZK_DELETE:
        return zoo_adelete(handle, path, -1, on_done, slot);
    default:
        return send_steps(handle, request->steps, request->size, slot);
    }
}

static size_t steps_of(const struct zk_request *request)
{
    return request->verb == ZK_MULTI ? request->size : request->verb == ZK_CONFIRM;
}

static void send_all(struct zk_store *zk, struct zk_pipeline *pipeline,
                     const struct zk_request *requests)
{
    pipeline->session = zk->session;
    pipeline->sent = hfi_now();
    if (!zk->pipelines && !zk->session->heartbeat_pending)
        zk->session->heard = pipeline->sent;
    zoo_op_result_t *results = (zoo_op_result_t *)(pipeline->slots + pipeline->count);
    for (size_t i = 0; i < pipeline->count; i++) {
        struct slot *slot = &pipeline->slots[i];
        *slot = (struct slot){.pipeline = pipeline, .verb = requests[i].verb, .results = results};
        results += steps_of(&requests[i]);
        if (slot->verb == ZK_SKIP)
            continue;
        slot->reply.rc = ZCONNECTIONLOSS;
        int rc = send_request(zk, &requests[i], slot);
        if (rc == ZOK)
            pipeline->pending++;
        else
            slot->reply.rc = rc;
    }
    if (pipeline->pending > 0)
        DL_APPEND(zk->pipelines, pipeline);
    hfi_count_round_trip(&zk->base);
}

hf_status hfi_zk_pipeline(struct zk_store *zk, struct zk_request *requests, size_t count,
                          struct zk_round_trip *trip, const struct hfi_call *call)
{
    size_t size = sizeof(struct zk_pipeline) + count * sizeof(struct slot);
    for (size_t i = 0; i < count; i++)
        size += steps_of(&requests[i]) * sizeof(zoo_op_result_t);
    struct zk_pipeline *pipeline = calloc(1, size);
    if (!pipeline)
        return hfi_no_memory();
    struct hfi_parker parker = hfi_parker_for(call);
    pipeline->caller = &parker;
    pipeline->count = count;
    trip->sent = true;
    send_all(zk, pipeline, requests);

    hf_status status = HF_OK;
    while (pipeline->pending > 0 && (status = hfi_call_check(call)) == HF_OK)
        hfi_park(&parker, &zk->mutex, call->deadline);
    pipeline->caller = NULL;
    if (pipeline->pending > 0)
        return status;
    *trip = pipeline->trip;
    for (size_t i = 0; i < count; i++)
        requests[i].reply = pipeline->slots[i].reply;
    free(pipeline);
    return HF_OK;
}
