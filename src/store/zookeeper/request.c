#include "store/zookeeper/request.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "store/zookeeper/session.h"

enum { NO_MEMORY = 1 }; /* beside the driver's codes, which are not positive */

struct slot {
    struct zk_flight *flight;
    enum zk_verb verb;
    struct zk_reply reply;
    zoo_op_result_t results[ZK_STEPS_MAX];
};

/* Requests on their way. The driver writes to it, so it outlives a caller that gives up. */
struct zk_flight {
    struct zk_flight *prev, *next;
    struct zk_session *session;
    struct hfi_parker *caller; /* NULL once it has given up */
    hfi_time sent;
    struct zk_receipt receipt;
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

static void free_flight(struct zk_flight *flight)
{
    for (size_t i = 0; i < flight->count; i++)
        free_reply(&flight->slots[i].reply);
    free(flight);
}

static void land(struct zk_store *zk, struct zk_flight *flight)
{
    const struct zk_session *session = flight->session;
    flight->pending = 0;
    flight->receipt =
        (struct zk_receipt){true, session->id, session->proof.lease_ms, session->proof.since};
    DL_DELETE(zk->flights, flight);
    if (flight->caller)
        hfi_unpark(flight->caller);
    else
        free_flight(flight);
}

void hfi_zk_fail_flights(struct zk_store *zk)
{
    while (zk->flights)
        land(zk, zk->flights);
}

static void on_stat(int rc, const struct Stat *stat, const void *data)
{
    struct slot *slot = (struct slot *)data;
    struct zk_flight *flight = slot->flight;
    struct zk_session *session = flight->session;
    struct zk_store *zk = session->zk;
    /* The leader checks the session before the permission, and commits a refusal like any write. */
    slot->reply.rc = slot->verb == ZK_CONFIRM && rc == ZNOAUTH ? ZOK : rc;
    if (stat)
        slot->reply.stat = *stat;

    pthread_mutex_lock(&zk->mutex);
    if (hfi_zk_answered(rc)) {
        session->heard = hfi_now();
        hfi_zk_proof_add(&session->proof, (struct zk_exchange){flight->sent, session->heard},
                         slot->verb >= ZK_CONFIRM && slot->reply.rc == ZOK);
    }
    if (--flight->pending == 0)
        land(zk, flight);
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
        rc = NO_MEMORY;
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
    on_stat(reply->size == count ? rc : NO_MEMORY, stat, data);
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
    zoo_op_t copy[ZK_STEPS_MAX];
    for (size_t i = 0; i < count; i++) {
        copy[i] = steps[i];
        if (copy[i].type == ZOO_SETDATA_OP)
            copy[i].set_op.stat = &slot->reply.stat;
    }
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
        return zoo_aexists(handle, path, 0, on_stat, slot);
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

static void take_off(struct zk_store *zk, struct zk_flight *flight,
                     const struct zk_request *requests)
{
    flight->session = zk->session;
    flight->sent = hfi_now();
    if (!zk->flights && !zk->session->beating)
        zk->session->heard = flight->sent;
    for (size_t i = 0; i < flight->count; i++) {
        struct slot *slot = &flight->slots[i];
        *slot = (struct slot){.flight = flight, .verb = requests[i].verb};
        if (slot->verb == ZK_SKIP)
            continue;
        slot->reply.rc = ZCONNECTIONLOSS;
        int rc = send_request(zk, &requests[i], slot);
        if (rc != ZOK) {
            slot->reply.rc = rc;
            break;
        }
        flight->pending++;
    }
    if (flight->pending > 0)
        DL_APPEND(zk->flights, flight);
    hfi_count_round_trip(&zk->base);
}

hf_status hfi_zk_refused(const struct zk_store *zk, const struct zk_request *request)
{
    enum { AUTH_REQUIRED = -124, OVER_QUOTA = -125 }; /* not in every release's header */
    const char *path = request->path ? request->path : "/";
    switch (request->reply.rc) {
    case NO_MEMORY:
        return hfi_no_memory();
    case ZNOAUTH:
    case ZINVALIDACL:
    case ZAUTHFAILED:
    case AUTH_REQUIRED:
        return hfi_fail(HF_DENIED, "no permission for %s; %s", path,
                        zk->credentials ? "check the user and password in the URL"
                                        : "put a user and password in the URL");
    case OVER_QUOTA:
        return hfi_fail(HF_DENIED, "the quota for %s is used up", path);
    case ZBADARGUMENTS:
    case ZNOCHILDRENFOREPHEMERALS:
        return hfi_fail(HF_INVALID, "%s: %s", path, zerror(request->reply.rc));
    case ZUNIMPLEMENTED:
        return hfi_fail(HF_UNSUPPORTED, "the server is older than ZooKeeper 3.5");
    default:
        return hfi_fail(HF_UNAVAILABLE, "%s", zerror(request->reply.rc));
    }
}

static hf_status collect(const struct zk_store *zk, struct zk_flight *flight,
                         struct zk_request *requests)
{
    for (size_t i = 0; i < flight->count; i++) {
        requests[i].reply.rc = flight->slots[i].reply.rc;
        if (!hfi_zk_answered(requests[i].reply.rc))
            return hfi_zk_refused(zk, &requests[i]);
    }
    for (size_t i = 0; i < flight->count; i++)
        requests[i].reply = flight->slots[i].reply;
    flight->count = 0;
    return HF_OK;
}

hf_status hfi_zk_run(struct zk_store *zk, struct zk_request *requests, size_t count,
                     struct zk_receipt *receipt, const struct hfi_call *call)
{
    struct zk_receipt unwanted;
    receipt = receipt ? receipt : &unwanted;
    *receipt = (struct zk_receipt){0};
    for (size_t i = 0; i < count; i++)
        requests[i].reply = (struct zk_reply){0};
    struct zk_flight *flight = calloc(1, sizeof *flight + count * sizeof *flight->slots);
    if (!flight)
        return hfi_no_memory();
    struct hfi_parker parker = hfi_parker_for(call);
    flight->caller = &parker;
    flight->count = count;

    pthread_mutex_lock(&zk->mutex);
    hf_status status = hfi_zk_connect(zk, call);
    if (status == HF_OK && (status = hfi_call_check(call)) == HF_OK) {
        receipt->sent = true;
        take_off(zk, flight, requests);
    }
    while (flight->pending > 0 && (status = hfi_call_check(call)) == HF_OK)
        hfi_park(&parker, &zk->mutex, call->deadline);
    bool abandoned = flight->pending > 0;
    flight->caller = NULL;
    pthread_mutex_unlock(&zk->mutex);
    if (abandoned)
        return status;

    if (status == HF_OK) {
        *receipt = flight->receipt;
        status = collect(zk, flight, requests);
    }
    free_flight(flight);
    return status;
}

bool hfi_zk_needs_confirming(struct zk_store *zk)
{
    pthread_mutex_lock(&zk->mutex);
    const struct zk_proof *proof = zk->session ? &zk->session->proof : NULL;
    bool old = !proof || hfi_now() >= hfi_after(proof->committed, proof->lease_ms / 8);
    pthread_mutex_unlock(&zk->mutex);
    return old;
}
