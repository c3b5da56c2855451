#include "store/redis/topology.h"

#include <stdlib.h>
#include <string.h>

#include "net/net.h"
#include "store/redis/discovery.h"

/* Bounds what a faulty server can make a client remember. */
enum { NODES_MAX = 16384 };

static struct hfi_redis_node *add_node(struct hfi_redis_topology *topology,
                                       const struct hfi_redis_address *address)
{
    struct hfi_redis_node **link = &topology->nodes;
    while (*link &&
           ((*link)->address.port != address->port || strcmp((*link)->host, address->host) != 0))
        link = &(*link)->next;
    if (!*link && topology->node_count < NODES_MAX) {
        *link = hfi_redis_node_new(topology->redis, address);
        topology->node_count += *link != NULL;
    }
    return *link;
}

struct hfi_redis_node *hfi_redis_node_at(struct hfi_redis_topology *topology, const char *host,
                                         int64_t port)
{
    if (!*host || strlen(host) > HFI_REDIS_HOST_MAX || port < 1 || port > UINT16_MAX)
        return NULL;
    return add_node(topology, &(struct hfi_redis_address){host, (int)port});
}

bool hfi_redis_set_role(struct hfi_redis_node *node, bool primary)
{
    bool deposes = node->primary && !primary;
    node->primary = primary;
    if (primary || deposes)
        node->deposed = deposes;
    if (deposes) {
        node->online = 0;
        hfi_redis_node_close_idle(node);
    }
    return deposes;
}

hf_status hfi_redis_become_cluster(struct hfi_redis_topology *topology)
{
    if (topology->shape == HFI_REDIS_CLUSTER)
        return HF_OK;
    topology->slots = calloc(HFI_REDIS_SLOTS, sizeof(hfi_redis_route_entry));
    if (!topology->slots)
        return hfi_no_memory();
    topology->shape = HFI_REDIS_CLUSTER;
    topology->primary = NULL;
    return HF_OK;
}

hf_status hfi_redis_topology_new(struct hfi_redis *redis, const struct hfi_redis_seeds *seeds)
{
    struct hfi_redis_topology *topology = redis->topology = calloc(1, sizeof *topology);
    if (!topology)
        return hfi_no_memory();
    topology->redis = redis;
    memcpy(topology->group, seeds->group, sizeof topology->group);
    pthread_mutex_init(&topology->mutex, NULL);
    for (size_t i = 0; i < seeds->count; i++) {
        struct hfi_redis_node *node = add_node(topology, &seeds->addresses[i]);
        if (!node)
            return hfi_no_memory();
        node->seed = node->informant = true;
    }
    if (*seeds->group) {
        topology->shape = HFI_REDIS_SENTINEL;
    } else if (seeds->count > 1) {
        if (redis->database != 0)
            return hfi_fail(HF_INVALID, "several hosts mean a Cluster, which has only database 0");
        return hfi_redis_become_cluster(topology);
    } else {
        topology->primary = topology->nodes;
    }
    return HF_OK;
}

void hfi_redis_topology_free(struct hfi_redis_topology *topology)
{
    if (!topology)
        return;
    for (struct hfi_redis_node *node; (node = topology->nodes);) {
        topology->nodes = node->next;
        hfi_redis_node_free(node);
    }
    pthread_mutex_destroy(&topology->mutex);
    free(topology->slots);
    free(topology);
}

bool hfi_redis_is_cluster(const struct hfi_redis *redis)
{
    return redis->topology->shape == HFI_REDIS_CLUSTER;
}

bool hfi_redis_can_fail_over(const struct hfi_redis *redis)
{
    return redis->topology->shape == HFI_REDIS_SENTINEL || hfi_redis_is_cluster(redis);
}

struct hfi_redis_node *hfi_redis_route_now(struct hfi_redis *redis, const char *key)
{
    struct hfi_redis_topology *topology = redis->topology;
    return key && hfi_redis_is_cluster(redis) ? topology->slots[hfi_redis_slot(key)]
                                              : topology->primary;
}

/* The routes in memory may still work when nobody answers, so this leaves time to try them. */
static hf_status refresh(struct hfi_redis *redis, hfi_time since, const struct hfi_call *call)
{
    struct hfi_call half = hfi_call_share(call, 2);
    return hfi_redis_discover(redis->topology, since, &half);
}

/* A Cluster needs no such check: a primary that is replaced either hears of it and redirects, or is
 * cut off from the others and stops serving. */
void hfi_redis_check_route(struct hfi_redis *redis, int64_t lease_ms, const struct hfi_call *call)
{
    struct hfi_redis_topology *topology = redis->topology;
    struct hfi_redis_node *primary = topology->primary;
    if (topology->shape == HFI_REDIS_UNMET || hfi_redis_is_cluster(redis) || !primary)
        return;
    hfi_time now = hfi_now();
    /* A replica that has just left may be the new primary, with the address about to follow. */
    bool wary = primary->dropped_at && now < hfi_after(primary->dropped_at, lease_ms);
    hfi_time since = now - hfi_address_ttl_ms(lease_ms) * HFI_MS / (wary ? 8 : 1);
    /* A caller that ran out of time spares others the same wait, but never excuses the watchdog. */
    if (topology->asked_at >= since || (!call->urgent && topology->gave_up_at >= since))
        return;
    /* A check that cannot finish in its half of the time would only make the request fail too. */
    if (!call->urgent && primary->connect_time > (call->deadline - now) / 2)
        return;
    hf_status status = refresh(redis, since, call);
    if (status == HF_OK || status == HF_CANCELLED)
        return;
    hfi_log(&redis->base, HF_LOG_WARNING, "cannot check that the server is still the primary: %s",
            hf_last_error());
    /* It may be the replica that turns this client away, so it counts until a check succeeds. */
    if (wary && topology->shape == HFI_REDIS_SINGLE)
        hfi_redis_node_note_online(primary, primary->dropped_from);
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
        status = hfi_redis_discover(redis->topology, HFI_NEVER, call);
    *node = hfi_redis_route_now(redis, key);
    if (*node)
        return HF_OK;
    return status == HF_OK ? hfi_fail(HF_UNAVAILABLE, "no node of the Cluster has the key's slot")
                           : status;
}

hf_status hfi_redis_primaries(struct hfi_redis *redis, struct hfi_redis_node ***primaries,
                              const struct hfi_call *call)
{
    struct hfi_redis_topology *topology = redis->topology;
    *primaries = NULL;
    hf_status status =
        topology->shape == HFI_REDIS_UNMET ? hfi_redis_ping(&redis->base, call) : HF_OK;
    struct hfi_redis_node *only = NULL;
    if (status == HF_OK)
        status = hfi_redis_is_cluster(redis) ? hfi_redis_discover(topology, HFI_NEVER, call)
                                             : hfi_redis_route(redis, NULL, &only, call);
    if (status != HF_OK)
        return status;
    pthread_mutex_lock(&topology->mutex);
    struct hfi_redis_node **next = *primaries =
        calloc(topology->node_count + 1, sizeof(struct hfi_redis_node *));
    for (struct hfi_redis_node *node = topology->nodes; next && node; node = node->next)
        if (only ? node == only : node->primary)
            *next++ = node;
    pthread_mutex_unlock(&topology->mutex);
    return next ? HF_OK : hfi_no_memory();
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

static hf_status check_primary(void *node, const struct hfi_call *call)
{
    return hfi_redis_check_primary(node, call);
}

struct hfi_redis_doubt hfi_redis_doubt(struct hfi_redis_node *node)
{
    return (struct hfi_redis_doubt){hfi_redis_can_fail_over(node->redis) ? check_primary : NULL,
                                    node};
}

/* Nothing is sent to a Cluster's seed before its slots and replicas are known. */
static hf_status check_role(struct hfi_redis_node *node, const struct hfi_redis_greeting *greeting,
                            bool first, enum hfi_redis_fate *fate)
{
    struct hfi_redis_topology *topology = node->redis->topology;
    if (topology->shape == HFI_REDIS_SENTINEL)
        return greeting->replica ? hfi_redis_not_primary() : HF_OK;
    if (!first)
        return HF_OK;
    hf_status status = HF_OK;
    pthread_mutex_lock(&topology->mutex);
    if (greeting->cluster) {
        status = hfi_redis_become_cluster(topology);
    } else if (topology->shape == HFI_REDIS_UNMET) {
        node->server_id = greeting->server_id;
        topology->asked_at = greeting->connected_at;
        topology->shape = HFI_REDIS_SINGLE;
    }
    pthread_mutex_unlock(&topology->mutex);
    if (status != HF_OK || !greeting->cluster)
        return status;
    *fate = HFI_REDIS_MISROUTED;
    return hfi_redis_not_primary();
}

hf_status hfi_redis_meet(struct hfi_redis_node *node, struct hfi_redis_connection **connection,
                         struct hfi_redis_greeting *greeting, enum hfi_redis_fate *fate,
                         const struct hfi_call *call)
{
    struct hfi_redis *redis = node->redis;
    bool first = !hfi_redis_can_fail_over(redis);
    hfi_time start = hfi_now();
    hf_status status =
        hfi_redis_connect(redis, &node->address, hfi_redis_doubt(node), connection, call);
    if (status == HF_OK)
        status = hfi_redis_greet(redis, *connection, greeting, call);
    greeting->connected_at = start;
    hfi_time took = hfi_now() - start;
    if (status == HF_OK && (!node->connect_time || took < node->connect_time))
        node->connect_time = took;
    if (status == HF_OK)
        hfi_connected(&redis->base, start);
    if (status == HF_OK)
        status = check_role(node, greeting, first, fate);
    if (status == HF_OK)
        return HF_OK;
    hfi_redis_disconnect(*connection);
    *connection = NULL;
    if (status == HF_UNAVAILABLE && !first) {
        /* It is worth knowing at once whether there is a new primary. */
        char cause[HFI_MESSAGE_SIZE];
        hfi_save_error(cause);
        if (hfi_now() < call->deadline && hfi_redis_check_primary(node, call) != HF_OK)
            *fate = HFI_REDIS_MISROUTED;
        hfi_set_error("%s", cause);
    }
    return status;
}

hf_status hfi_redis_fail_at(const struct hfi_redis_node *node, hf_status status)
{
    if (!hfi_redis_can_fail_over(node->redis) || status == HF_CANCELLED)
        return status;
    bool bracket = strchr(node->host, ':') != NULL;
    return hfi_fail(status, "%s%s%s:%d: %s", bracket ? "[" : "", node->host, bracket ? "]" : "",
                    node->address.port, hf_last_error());
}
