#include "store/redis/topology/replicas.h"

#include <inttypes.h>
#include <stdio.h>

#include "store/redis/topology/discovery.h"
#include "store/redis/wire/info.h"

/* A primary without replicas is asked about them this often, in a round trip that is made anyway.
 */
enum { RECOUNT_MS = 1000 };

/* One WAIT is short, so that a replica's death or a failover is noticed between them. */
#define WAIT_MS "200"

enum { LEAST_PATIENCE_MS = 1000 };

struct hfi_redis_ack hfi_redis_ack_begin(struct hfi_redis_node *node,
                                         const struct hfi_redis_greeting *greeting)
{
    int64_t patience_ms = hfi_max(LEAST_PATIENCE_MS, node->redis->base.timeout_ms / 5);
    return (struct hfi_redis_ack){.node = node,
                                  .greeting = greeting,
                                  .needed = hfi_redis_replicas_needed(node),
                                  .give_up_at = hfi_after(hfi_now(), patience_ms)};
}

/* A count that has dropped is that of the server to which the address leads now, so it is no use
 * to a connection that may lead elsewhere. */
static int64_t needed_here(const struct hfi_redis_ack *ack)
{
    int64_t needed = hfi_redis_replicas_needed(ack->node);
    return hfi_redis_is_outdated(ack->node, ack->greeting) ? hfi_max(needed, ack->needed) : needed;
}

hf_status hfi_redis_ack_ask(struct hfi_redis_ack *ack, struct hfi_redis_connection *connection,
                            size_t *count)
{
    enum hfi_redis_counter counter = ack->greeting->counter;
    ack->needed = needed_here(ack);
    ack->counting = counter != HFI_REDIS_UNCOUNTED &&
                    (ack->needed > 0 || hfi_now() >= hfi_after(ack->node->counted_at, RECOUNT_MS));
    *count = (size_t)(ack->needed > 0) + ack->counting;
    hf_status status = HF_OK;
    if (ack->needed > 0) {
        char needed[24];
        snprintf(needed, sizeof needed, "%" PRId64, ack->needed);
        status = hfi_redis_append(connection, 3, (const char *[]){"WAIT", needed, WAIT_MS}, NULL);
    }
    if (status == HF_OK && ack->counting)
        status =
            counter == HFI_REDIS_BY_ROLE
                ? hfi_redis_append(connection, 1, (const char *[]){"ROLE"}, NULL)
                : hfi_redis_append(connection, 2, (const char *[]){"INFO", "replication"}, NULL);
    return status;
}

/* A replica that has left may have been promoted. So fewer are accepted only after Sentinel, the
 * Cluster or a new connection has shown again that this is the primary. */
static hf_status reconsider(struct hfi_redis_ack *ack, int64_t acknowledged, int64_t online,
                            const struct hfi_call *call)
{
    struct hfi_redis_node *node = ack->node;
    bool checked = hfi_redis_ask_again(node, call) == HF_OK;
    if (node->deposed || hfi_redis_leads_elsewhere(node, ack->greeting))
        return hfi_redis_not_primary();
    /* Where they are not listed, one that is silent cannot be told from one that has left. */
    if (checked && (online < 0 || !hfi_redis_is_outdated(node, ack->greeting)))
        hfi_redis_node_set_online(node, online < 0 ? acknowledged : online);
    int64_t needed = needed_here(ack);
    if (acknowledged >= needed)
        return HF_OK;
    if (needed > hfi_redis_replicas_needed(node))
        return hfi_fail(HF_UNAVAILABLE, "a replica has left, and may have become the primary");
    ack->ask_again = hfi_now() < hfi_min(ack->give_up_at, call->deadline);
    if (ack->ask_again)
        return HF_OK;
    return hfi_fail(HF_UNAVAILABLE,
                    "only %" PRId64 " of %" PRId64 " replicas acknowledged; see replicas=",
                    acknowledged, needed);
}

hf_status hfi_redis_ack_judge(struct hfi_redis_ack *ack, redisReply *const *replies,
                              const struct hfi_call *call)
{
    int64_t online = ack->counting ? hfi_redis_online_replicas(replies[ack->needed > 0]) : -1;
    if (online >= 0) {
        hfi_redis_node_note_online(ack->node, online);
        ack->node->counted_at = hfi_now();
    } else if (ack->counting) {
        hfi_redis_warn_of_unknown_count(ack->node->redis);
    }
    ack->ask_again = ack->needed == 0 && online > 0;
    if (ack->needed == 0)
        return HF_OK;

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
    ack->ask_again = acknowledged < online;
    return HF_OK;
}
