/* Asking a server about itself. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "store/redis/topology.h"

hf_status hfi_redis_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_command(&request, "TIME", NULL);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, 0, call);
    if (status != HF_OK)
        return status;
    int64_t seconds;
    int64_t micros;
    if (hfi_redis_reply_is(request.reply, "ss") &&
        hfi_parse_int(request.reply->element[0]->str, &seconds) &&
        hfi_parse_int(request.reply->element[1]->str, &micros) && seconds >= 0 &&
        seconds < INT64_C(1) << 40)
        *unix_ms = seconds * 1000 + micros / 1000;
    else
        status = hfi_redis_unexpected();
    freeReplyObject(request.reply);
    return status;
}

/* TIME, because the scripts need it anyway and an ACL may forbid PING. */
hf_status hfi_redis_ping(struct hfi_store *store, const struct hfi_call *call)
{
    return hfi_redis_time(store, &(int64_t){0}, call);
}

static bool has_line(const char *info, const char *line)
{
    char wanted[64];
    snprintf(wanted, sizeof wanted, "\n%s\r", line);
    return strstr(info, wanted) != NULL;
}

/* False only if the server says so: managed services often forbid CONFIG. */
static bool may_sync_every_write(struct hfi_redis_node *node, const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_command(&request, "CONFIG", NULL);
    request.server = node;
    hfi_redis_add(&request, "GET");
    hfi_redis_add(&request, "appendfsync");
    if (hfi_redis_run(node->redis, &request, 1, 0, call) != HF_OK)
        return true;
    bool may = !hfi_redis_reply_is(request.reply, "ss") ||
               strcmp(request.reply->element[1]->str, "always") == 0;
    freeReplyObject(request.reply);
    return may;
}

enum {
    UNCHECKED,
    REPLICA,
    EVICTS,
    FORGETS,
    SYNCS_LATE,
    SHORT_WAIT,
    UNACKNOWLEDGED,
    TOO_FEW_REPLICAS,
    WARNINGS
};

static const struct {
    const char *problem;
    const char *mend;
} warnings[WARNINGS] = {
    [UNCHECKED] = {"this user may not run INFO, so the server's settings cannot be checked, nor "
                   "its replicas counted",
                   "add +info to the user's ACL"},
    [REPLICA] = {"the server is a read-only replica, so it grants nothing", "use its primary"},
    [EVICTS] = {"the server has an eviction policy, so when it is full it may drop a held lock",
                "set maxmemory-policy to noeviction, or keep locks on a server of their own"},
    [FORGETS] = {"the server has no append-only persistence, so a restart forgets held locks",
                 "set appendonly yes and appendfsync always, or add restart_wait= to the URL"},
    [SYNCS_LATE] = {"the server syncs its log late, so a crash may forget the latest grants",
                    "set appendfsync always, or add restart_wait= to the URL"},
    [SHORT_WAIT] = {"restart_wait= is shorter than the lease, so a hold that a restart forgets may "
                    "outlast it",
                    "make restart_wait= as long as the longest lease"},
    [UNACKNOWLEDGED] = {"grants are not acknowledged by every replica, so a failover may forget a "
                        "held lock",
                        "set replicas= to the number of replicas that can be promoted"},
    [TOO_FEW_REPLICAS] = {"fewer replicas are online than must acknowledge, so nothing is granted",
                          "bring the replicas back, or lower replicas="},
};

static void check_persistence(struct hfi_redis_node *node, const char *info, bool found[WARNINGS],
                              const struct hfi_call *call)
{
    const struct hfi_redis *redis = node->redis;
    bool logs = has_line(info, "aof_enabled:1");
    if (redis->restart_wait_ms >= redis->base.lease_ms ||
        (logs && may_sync_every_write(node, call)))
        return;
    found[redis->restart_wait_ms ? SHORT_WAIT : logs ? SYNCS_LATE : FORGETS] = true;
}

static hf_status examine(struct hfi_redis_node *node, bool found[WARNINGS],
                         const struct hfi_call *call)
{
    struct hfi_redis *redis = node->redis;
    struct hfi_redis_request request;
    hfi_redis_command(&request, "INFO", NULL);
    request.server = node;
    hf_status status = hfi_redis_run(redis, &request, 1, 0, call);
    if (status == HF_DENIED && hfi_redis_ping(&redis->base, call) == HF_OK) {
        found[UNCHECKED] = true;
        return HF_OK;
    }
    if (status != HF_OK)
        return status;
    int64_t online = hfi_redis_online_replicas(request.reply);
    if (online >= 0) {
        const char *info = request.reply->str;
        bool chosen = redis->replicas != HFI_REDIS_ALL_ONLINE;
        found[REPLICA] |= has_line(info, "role:slave");
        found[EVICTS] |= !has_line(info, "maxmemory_policy:noeviction");
        found[UNACKNOWLEDGED] |= chosen && redis->replicas < hfi_max(online, node->expected);
        found[TOO_FEW_REPLICAS] |= online < (chosen ? redis->replicas : node->expected);
        check_persistence(node, info, found, call);
    }
    freeReplyObject(request.reply);
    return online >= 0 ? HF_OK : hfi_redis_unexpected();
}

/* Each warning comes once, however many primaries deserve it. */
hf_status hfi_redis_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call)
{
    bool found[WARNINGS] = {0};
    struct hfi_redis_node **primaries;
    hf_status status = hfi_redis_primaries(hfi_redis_of(store), &primaries, call);
    for (size_t i = 0; status == HF_OK && primaries[i]; i++)
        status = examine(primaries[i], found, call);
    free(primaries);
    for (size_t i = 0; status == HF_OK && i < WARNINGS; i++)
        if (found[i])
            warn(warnings[i].problem, warnings[i].mend, arg);
    return status;
}
