#include "store/redis/replicas.h"

#include <inttypes.h>
#include <stdio.h>

#include "store/redis/greeting.h"
#include "store/redis/topology.h"

/* A primary without replicas is asked about them this often, in a round trip that is made anyway.
 */
enum { RECOUNT_MS = 1000 };

/* One WAIT is short, so that a replica's death or a failover is noticed between them. */
#define WAIT_MS "200"

enum { LEAST_PATIENCE_MS = 1000 };

int64_t hfi_redis_replicas_needed(struct hfi_redis_node *node)
{
    struct hfi_redis *redis = node->redis;
    int64_t needed = redis->replicas == HFI_REDIS_ALL_ONLINE ? hfi_max(node->online, node->expected)
                                                             : redis->replicas;
    if (needed > 0 && !redis->replicated)
        redis->replicated = true;
    return needed;
}

void hfi_redis_note_online(struct hfi_redis_node *node, int64_t online)
{
    int64_t known = node->online;
    while (online > known && !atomic_compare_exchange_weak(&node->online, &known, online))
        continue;
    node->counted_at = hfi_now();
}

struct hfi_redis_ack hfi_redis_ack_begin(struct hfi_redis_node *node, bool may_count)
{
    int64_t patience_ms = hfi_max(LEAST_PATIENCE_MS, node->redis->base.timeout_ms / 5);
    return (struct hfi_redis_ack){
        .node = node, .may_count = may_count, .give_up_at = hfi_after(hfi_now(), patience_ms)};
}

hf_status hfi_redis_ack_ask(struct hfi_redis_ack *ack, struct hfi_redis_connection *connection,
                            size_t *count)
{
    ack->needed = hfi_redis_replicas_needed(ack->node);
    ack->counting = ack->may_count &&
                    (ack->needed > 0 || hfi_now() >= hfi_after(ack->node->counted_at, RECOUNT_MS));
    *count = (size_t)(ack->needed > 0) + ack->counting;
    hf_status status = HF_OK;
    if (ack->needed > 0) {
        char needed[24];
        snprintf(needed, sizeof needed, "%" PRId64, ack->needed);
        status = hfi_redis_append(connection, 3, (const char *[]){"WAIT", needed, WAIT_MS}, NULL);
    }
    if (status == HF_OK && ack->counting)
        status = hfi_redis_append(connection, 2, (const char *[]){"INFO", "replication"}, NULL);
    return status;
}

/* A replica that has left may have been promoted. So fewer are accepted only after Sentinel or the
 * Cluster has said again that this is the primary, and how many it should have. */
static hf_status reconsider(struct hfi_redis_ack *ack, int64_t acknowledged, int64_t online,
                            const struct hfi_call *call)
{
    struct hfi_redis_node *node = ack->node;
    hf_status status = hfi_redis_check_primary(node, call);
    if (status == HF_OK && online >= 0 && hfi_call_check(call) == HF_OK)
        node->online = online;
    int64_t needed = hfi_redis_replicas_needed(node);
    if (status != HF_OK || acknowledged >= needed)
        return status;
    if (hfi_now() < hfi_min(ack->give_up_at, call->deadline))
        return HF_BUSY;
    return hfi_fail(HF_UNAVAILABLE,
                    "only %" PRId64 " of %" PRId64 " replicas acknowledged; see replicas=",
                    acknowledged, needed);
}

hf_status hfi_redis_ack_judge(struct hfi_redis_ack *ack, redisReply *const *replies,
                              const struct hfi_call *call)
{
    int64_t online = ack->counting ? hfi_redis_online_replicas(replies[ack->needed > 0]) : -1;
    if (online >= 0)
        hfi_redis_note_online(ack->node, online);
    if (ack->needed == 0)
        return online > 0 ? HF_BUSY : HF_OK;

    /* Whatever the error, the write has happened, so it is no refusal. */
    if (hfi_redis_reply_status(replies[0], NULL) != HF_OK) {
        ack->node->suspect = true;
        return hfi_fail_in(HF_UNAVAILABLE, "WAIT");
    }
    if (replies[0]->type != REDIS_REPLY_INTEGER)
        return hfi_redis_unexpected();
    int64_t acknowledged = replies[0]->integer;
    if (acknowledged < ack->needed)
        return reconsider(ack, acknowledged, online, call);
    return acknowledged >= online ? HF_OK : HF_BUSY;
}
