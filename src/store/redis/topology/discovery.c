#include "store/redis/topology/discovery.h"

#include "net/net.h"
#include "store/redis/topology/inquiry.h"

/* Checks for a watch take a twentieth of its time at most, since it reports nothing meanwhile. */
enum { WATCH_TTL_MS = 500, WATCH_IDLE_TO_BUSY = 20 };

/* The routes in memory may still work when nobody answers, so this leaves time to try them. */
static hf_status refresh(struct hfi_redis *redis, hfi_time since, const struct hfi_call *call)
{
    struct hfi_call half = hfi_call_share(call, 2);
    return hfi_redis_inquire(redis->topology, since, &half);
}

/* A Cluster needs no such check: a primary that is replaced either hears of it and redirects, or is
 * cut off from the others and stops serving. Returns false if it asked in vain. */
static bool check_route(struct hfi_redis *redis, int64_t lease_ms, int64_t ttl_ms,
                        const struct hfi_call *call)
{
    struct hfi_redis_topology *topology = redis->topology;
    struct hfi_redis_node *primary = topology->primary;
    if (topology->shape == HFI_REDIS_UNMET || hfi_redis_is_cluster(redis) || !primary)
        return true;
    hfi_time now = hfi_now();
    /* A replica that has just left may be the new primary, with the address about to follow. */
    bool wary = primary->dropped_at && now < hfi_after(primary->dropped_at, lease_ms);
    hfi_time since = now - ttl_ms * HFI_MS / (wary ? 8 : 1);
    /* A caller that ran out of time spares others the same wait, but never excuses the watchdog. */
    if (topology->asked_at >= since || (!call->urgent && topology->gave_up_at >= since))
        return true;
    /* A check that cannot finish in its half of the time would only make the request fail too. */
    if (!call->urgent && primary->connect_time > (call->deadline - now) / 2)
        return true;
    hf_status status = refresh(redis, since, call);
    if (status == HF_OK || status == HF_CANCELLED)
        return true;
    hfi_log(&redis->base, HF_LOG_WARNING, "cannot check that the server is still the primary: %s",
            hf_last_error());
    /* It may be the replica that turns this client away, so it counts until a check succeeds. */
    if (wary && topology->shape == HFI_REDIS_SINGLE)
        hfi_redis_node_note_online(primary, primary->dropped_from);
    return false;
}

void hfi_redis_check_route(struct hfi_redis *redis, int64_t lease_ms, const struct hfi_call *call)
{
    check_route(redis, lease_ms, hfi_address_ttl_ms(lease_ms), call);
}

void hfi_redis_check_route_for_watch(struct hfi_redis *redis, const struct hfi_call *call)
{
    struct hfi_redis_topology *topology = redis->topology;
    const struct hfi_redis_node *primary = topology->primary;
    /* Without the server's id, each check of one address would replace every connection. */
    bool has_heir = primary && primary->server_id && (primary->online > 0 || primary->dropped_at);
    hfi_time began = hfi_now();
    if ((topology->shape != HFI_REDIS_SENTINEL && !has_heir) || began < topology->watch_check_at)
        return;
    int64_t lease_ms = redis->base.lease_ms;
    bool worked = check_route(redis, lease_ms, WATCH_TTL_MS, call);
    int64_t pause_ms = WATCH_IDLE_TO_BUSY * (hfi_now() - began) / HFI_MS;
    /* A failure is logged, which the usual checks do often enough. */
    if (!worked)
        pause_ms = hfi_max(pause_ms, hfi_address_ttl_ms(lease_ms));
    topology->watch_check_at = hfi_after(began, pause_ms);
}

hf_status hfi_redis_route(struct hfi_redis *redis, const char *key, struct hfi_redis_node **node,
                          const struct hfi_call *call)
{
    *node = hfi_redis_route_now(redis, key);
    if (*node && !((*node)->suspect && hfi_redis_can_fail_over(redis)))
        return HF_OK;
    hf_status status = HF_OK;
    if (*node)
        refresh(redis, HFI_NEVER, call);
    else
        status = hfi_redis_inquire(redis->topology, HFI_NEVER, call);
    *node = hfi_redis_route_now(redis, key);
    if (*node)
        return HF_OK;
    return status == HF_OK ? hfi_fail(HF_UNAVAILABLE, "no node of the Cluster has the key's slot")
                           : status;
}

hf_status hfi_redis_ask_again(struct hfi_redis_node *node, const struct hfi_call *call)
{
    if (node->deposed)
        return HF_OK;
    node->suspect = true;
    return refresh(node->redis, HFI_NEVER, call);
}

hf_status hfi_redis_check_primary(struct hfi_redis_node *node, const struct hfi_call *call)
{
    if (hfi_redis_can_fail_over(node->redis))
        hfi_redis_ask_again(node, call);
    return node->deposed ? hfi_redis_not_primary() : HF_OK;
}

static hf_status check_silent(void *arg, const struct hfi_call *call)
{
    struct hfi_redis_node *node = arg;
    node->silent_at = hfi_now();
    return hfi_redis_check_primary(node, call);
}

struct hfi_redis_silence hfi_redis_on_silence(struct hfi_redis_node *node)
{
    return (struct hfi_redis_silence){hfi_redis_can_fail_over(node->redis) ? check_silent : NULL,
                                      node};
}

hf_status hfi_redis_reach(struct hfi_redis_node *node, struct hfi_redis_session **session,
                          const struct hfi_call *call)
{
    bool can_fail_over = hfi_redis_can_fail_over(node->redis);
    hf_status status = hfi_redis_session_open(node, hfi_redis_on_silence(node), session, call);
    if (status == HF_UNAVAILABLE && can_fail_over && hfi_now() < call->deadline) {
        char cause[HFI_MESSAGE_SIZE];
        hfi_save_error(cause);
        hfi_redis_check_primary(node, call);
        hfi_set_error("%s", cause);
    }
    return status;
}
