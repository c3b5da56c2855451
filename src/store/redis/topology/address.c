#include "store/redis/topology/address.h"

#include "store/redis/topology/session.h"

hf_status hfi_redis_ask_address(struct hfi_redis_node *node, const struct hfi_call *call)
{
    struct hfi_redis_session *session;
    hf_status status = hfi_redis_session_open(node, (struct hfi_redis_silence){0}, &session, call);
    if (status == HF_OK)
        status = hfi_redis_count_replicas(node, session, call);
    /* The address may lead there shortly before a promotion, or now and then. Staying is safe: such
     * a replica grants nothing, and once promoted it is missed by WAIT until a check succeeds. */
    if (status == HF_OK && session->greeting.read_only && node->online > 0)
        status = hfi_fail(HF_UNAVAILABLE, "the address leads to a read-only replica");
    if (status != HF_OK) {
        hfi_redis_session_close(session);
        return status;
    }
    /* The count comes last: whoever sees it must also see that older connections are outdated. */
    uint64_t new_id = session->greeting.server_id;
    uint64_t old_id = atomic_exchange(&node->server_id, new_id);
    node->checked_at = session->greeting.connected_at;
    if (session->greeting.counter != HFI_REDIS_UNCOUNTED)
        hfi_redis_node_set_online(node, session->greeting.replicas);
    hfi_pool_replace_idle(&node->pool, session);
    if (old_id && new_id && old_id != new_id) {
        hfi_log(&node->redis->base, HF_LOG_INFO, "the address now leads to another server");
        hfi_reconnected(&node->redis->base);
    }
    return HF_OK;
}
