#include "store/redis/topology/sentinel.h"

#include <string.h>

#include "base/text.h"
#include "store/redis/wire/reply.h"

/* The replicas that this Sentinel last saw following a primary. One that another Sentinel has just
 * promoted is still among them, which is what keeps the old primary from granting without it. */
static int64_t expected_replicas(const redisReply *replicas, const char *host, const char *port)
{
    int64_t following = 0;
    for (size_t i = 0; i < replicas->elements; i++) {
        const redisReply *replica = replicas->element[i];
        const redisReply *flags = hfi_redis_reply_field(replica, "flags", REDIS_REPLY_STRING);
        bool up = flags && !strstr(flags->str, "s_down") && !strstr(flags->str, "disconnected");
        bool promoted =
            hfi_redis_reply_has(replica, "ip", host) && hfi_redis_reply_has(replica, "port", port);
        following += up && !promoted && hfi_redis_reply_has(replica, "master-link-status", "ok");
    }
    return hfi_max(following, replicas->elements > 0);
}

/* It rises with each failover. -1 if the Sentinel does not tell, as when an ACL forbids it. */
static int64_t epoch_of(const redisReply *primary)
{
    const redisReply *field = hfi_redis_reply_field(primary, "config-epoch", REDIS_REPLY_STRING);
    int64_t epoch;
    return field && hfi_parse_int(field->str, &epoch) ? epoch : -1;
}

/* A Sentinel that has missed a failover must not lead the client away from a primary that works.
 * But epochs start again when Sentinels are set up anew, so the answer does count once all of them
 * give such a one, or that primary fails. */
static bool set_aside(struct hfi_redis_topology *topology, struct hfi_redis_node *sentinel,
                      const struct hfi_redis_node *named, int64_t epoch)
{
    const struct hfi_redis_node *primary = topology->primary;
    sentinel->dissents = primary && primary != named && !primary->suspect &&
                         (epoch < 0 ? named->deposed : epoch < topology->epoch);
    for (struct hfi_redis_node *node = topology->nodes; node; node = node->next)
        if (sentinel->dissents && node->seed && !node->dissents)
            return true;
    for (struct hfi_redis_node *node = topology->nodes; node; node = node->next)
        node->dissents = false;
    return false;
}

static hf_status adopt(struct hfi_redis_topology *topology, struct hfi_redis_node *sentinel,
                       const redisReply *address, const redisReply *replicas, int64_t epoch)
{
    if (address->type == REDIS_REPLY_NIL)
        return hfi_fail(HF_INVALID, "the Sentinel knows no primary named '%s'", topology->group);
    hf_status status = hfi_redis_reply_status(address, NULL);
    if (status == HF_UNSUPPORTED)
        return hfi_fail(HF_INVALID, "this is not a Sentinel, whose port is usually 26379");
    if (status == HF_OK)
        status = hfi_redis_reply_status(replicas, NULL);
    if (status != HF_OK)
        return status;
    int64_t port;
    if (!hfi_redis_reply_is(address, "ss") || !hfi_parse_int(address->element[1]->str, &port) ||
        replicas->type != REDIS_REPLY_ARRAY)
        return hfi_redis_unexpected();

    const char *host = address->element[0]->str;
    pthread_mutex_lock(&topology->mutex);
    struct hfi_redis_node *old = topology->primary;
    struct hfi_redis_node *node = hfi_redis_node_at(topology, host, port);
    if (node && set_aside(topology, sentinel, node, epoch)) {
        pthread_mutex_unlock(&topology->mutex);
        return hfi_fail(HF_UNAVAILABLE, "the Sentinel has missed a failover");
    }
    if (node) {
        topology->epoch = epoch;
        node->expected = expected_replicas(replicas, host, address->element[1]->str);
        hfi_redis_set_role(node, true);
        topology->primary = node;
    }
    bool replaced = node && old && old != node && hfi_redis_set_role(old, false);
    pthread_mutex_unlock(&topology->mutex);
    if (replaced) {
        hfi_log(&topology->redis->base, HF_LOG_INFO, "the primary is now %s:%d", host, (int)port);
        hfi_reconnected(&topology->redis->base);
    }
    return node ? HF_OK : hfi_redis_unexpected();
}

hf_status hfi_redis_ask_sentinel(struct hfi_redis_topology *topology,
                                 struct hfi_redis_node *sentinel, const struct hfi_call *call)
{
    struct hfi_redis *redis = topology->redis;
    const char *commands[][HFI_REDIS_QUESTION_WORDS] = {
        {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", topology->group},
        {"SENTINEL", "REPLICAS", topology->group},
        {"SENTINEL", "MASTER", topology->group}};
    redisReply *replies[3];
    hf_status status = hfi_redis_question(redis, &sentinel->address, &redis->sentinel_login, 3,
                                          commands, replies, call);
    if (status == HF_OK)
        status = adopt(topology, sentinel, replies[0], replies[1], epoch_of(replies[2]));
    else if (status == HF_DENIED && (replies[0] || redis->sentinel_login.password))
        status = hfi_fail(status, "%s; a Sentinel's is sentinel_password=", hf_last_error());
    for (size_t i = 0; i < 3; i++)
        freeReplyObject(replies[i]);
    return status;
}
