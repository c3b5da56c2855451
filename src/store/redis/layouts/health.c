#include "store/redis/layouts/health.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/redis/layouts/keys.h"
#include "store/redis/layouts/scan.h"
#include "store/redis/topology/map.h"
#include "store/redis/topology/queries.h"
#include "store/redis/wire/info.h"

hf_status hfi_redis_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    return hfi_redis_run_time(hfi_redis_of(store), unix_ms, call);
}

hf_status hfi_redis_ping(struct hfi_store *store, const struct hfi_call *call)
{
    return hfi_redis_time(store, &(int64_t){0}, call);
}

/* *reply is NULL if the server will not answer this command: managed services forbid or remove
 * several. The command ends at its first NULL. */
static hf_status ask_if_allowed(struct hfi_redis_node *node, const char *const *command,
                                redisReply **reply, const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_command(&request, *command, NULL);
    request.server = node;
    while (*++command)
        hfi_redis_add(&request, *command);
    hf_status status = hfi_redis_run(node->redis, &request, 1, 0, call);
    *reply = request.reply;
    /* The login itself may be what was refused. */
    return status == HF_DENIED || status == HF_UNSUPPORTED
               ? hfi_redis_ping(&node->redis->base, call)
               : status;
}

enum {
    UNCHECKED,
    UNCOUNTED,
    COUNTED_BY_ROLE,
    REPLICA,
    EVICTS,
    FORGETS,
    SYNCS_LATE,
    SYNC_UNKNOWN,
    SHORT_WAIT,
    FORGETS_TASKS,
    UNACKNOWLEDGED,
    COUNT_MAY_DROP,
    TOO_FEW_REPLICAS,
    MINIMUM_IGNORED,
    WARNINGS
};

static const struct {
    const char *problem;
    const char *mend;
} warnings[WARNINGS] = {
    [UNCHECKED] = {"INFO is forbidden, missing or incomplete, so it is unknown whether the server "
                   "evicts keys or forgets them in a restart",
                   "add +info to the user's ACL, or see to maxmemory-policy noeviction and "
                   "appendfsync always yourself"},
    [UNCOUNTED] = {"neither INFO nor ROLE lists the server's replicas, so their number is unknown "
                   "and a failover may forget a held lock",
                   "set replicas= to the number of replicas that can be promoted, or to 0 if there "
                   "are none"},
    [COUNTED_BY_ROLE] = {"INFO does not list the server's replicas, so their number is unknown to "
                         "any client that does not count them by ROLE",
                         "set replicas= to the number of replicas that can be promoted, or to 0 if "
                         "there are none"},
    [REPLICA] = {"the server is a read-only replica, so it grants nothing", "use its primary"},
    [EVICTS] = {"the server has an eviction policy, so when it is full it may drop a held lock, "
                "and under allkeys-* a whole queue of tasks",
                "set maxmemory-policy to noeviction, or keep locks on a server of their own"},
    [FORGETS] = {"the server has no append-only persistence, so a restart forgets held locks",
                 "set appendonly yes and appendfsync always, or add restart_wait= to the URL"},
    [SYNCS_LATE] = {"the server syncs its log late, so a crash may forget the latest grants",
                    "set appendfsync always, or add restart_wait= to the URL"},
    [SYNC_UNKNOWN] = {"CONFIG GET does not tell appendfsync, so it is unknown whether a crash "
                      "forgets the latest grants",
                      "add +config|get to the user's ACL, or add restart_wait= to the URL"},
    [SHORT_WAIT] = {"restart_wait= is shorter than the lease, so a hold that a restart forgets may "
                    "outlast it",
                    "make restart_wait= as long as the longest lease"},
    [FORGETS_TASKS] =
        {"the server has task queues, and unless it syncs every write to its log, a crash may "
         "forget tasks that it has accepted",
         "set appendonly yes and appendfsync always; restart_wait= does not protect tasks"},
    [UNACKNOWLEDGED] = {"grants are not acknowledged by every replica, so a failover may forget a "
                        "held lock",
                        "set replicas= to the number of replicas that can be promoted"},
    [COUNT_MAY_DROP] =
        {"a replica that leaves is no longer waited for, so if it is promoted before "
         "the address leads to it, a lock may be granted twice",
         "set replicas= to the number of replicas that can be promoted"},
    [TOO_FEW_REPLICAS] = {"fewer replicas are online than must acknowledge, so nothing is granted",
                          "bring the replicas back, or lower replicas="},
    [MINIMUM_IGNORED] = {"min-replicas-to-write is set, but Redis 6 lets scripts ignore it, so it "
                         "does not stop grants",
                         "set replicas= to that number or more"},
};

/* Looks only for so long, since the server may have very many keys. */
static hf_status find_tasks(struct hfi_redis_node *node, bool *found, const struct hfi_call *call)
{
    hfi_time give_up_at = hfi_call_share(call, 8).deadline;
    char pattern[2 * HFI_REDIS_KEY_SIZE];
    stpcpy(hfi_redis_escape_glob(pattern, node->redis->base.space), ":{[0-9a-f][0-9a-f]}:tasks:*");
    char cursor[64] = "0";
    hf_status status;
    do {
        redisReply *reply;
        status = ask_if_allowed(
            node, (const char *[]){"SCAN", cursor, "MATCH", pattern, "COUNT", "1000", NULL}, &reply,
            call);
        if (!reply || !hfi_redis_reply_is(reply, "sa")) {
            freeReplyObject(reply);
            break;
        }
        snprintf(cursor, sizeof cursor, "%s", reply->element[0]->str);
        *found = reply->element[1]->elements > 0;
        freeReplyObject(reply);
    } while (!*found && strcmp(cursor, "0") != 0 && hfi_now() < give_up_at);
    return status;
}

static hf_status check_persistence(struct hfi_redis_node *node, const redisReply *info,
                                   bool found[WARNINGS], const struct hfi_call *call)
{
    const struct hfi_redis *redis = node->redis;
    size_t problem = hfi_redis_info_field(info, "aof_enabled") ? FORGETS : UNCHECKED;
    if (hfi_redis_info_is(info, "aof_enabled", "1")) {
        redisReply *setting;
        hf_status status = ask_if_allowed(
            node, (const char *[]){"CONFIG", "GET", "appendfsync", NULL}, &setting, call);
        bool told = setting && hfi_redis_reply_is(setting, "ss");
        bool always = told && strcmp(setting->element[1]->str, "always") == 0;
        freeReplyObject(setting);
        if (status != HF_OK || always)
            return status;
        problem = told ? SYNCS_LATE : SYNC_UNKNOWN;
    }
    if (redis->restart_wait_ms < redis->base.lease_ms)
        found[redis->restart_wait_ms ? SHORT_WAIT : problem] = true;
    return find_tasks(node, &found[FORGETS_TASKS], call);
}

/* INFO has this count only while min-replicas-to-write is in force. */
static bool ignores_minimum(const redisReply *info)
{
    const char *version = hfi_redis_info_field(info, "redis_version");
    return version && strncmp(version, "6.", 2) == 0 &&
           hfi_redis_info_field(info, "min_slaves_good_slaves");
}

static hf_status check_replicas(struct hfi_redis_node *node, const redisReply *info,
                                bool found[WARNINGS], const struct hfi_call *call)
{
    const struct hfi_redis *redis = node->redis;
    bool chosen = redis->replicas != HFI_REDIS_ALL_ONLINE;
    hf_status status = HF_OK;
    int64_t online = hfi_redis_online_replicas(info);
    if (online < 0) {
        redisReply *role;
        status = ask_if_allowed(node, (const char *[]){"ROLE", NULL}, &role, call);
        online = hfi_redis_online_replicas(role);
        freeReplyObject(role);
        found[online < 0 ? UNCOUNTED : COUNTED_BY_ROLE] |= !chosen;
    }
    found[UNACKNOWLEDGED] |= chosen && redis->replicas < hfi_max(online, node->roster.expected);
    found[MINIMUM_IGNORED] |= redis->replicas < 1 && ignores_minimum(info);
    found[COUNT_MAY_DROP] |= !chosen && online > 0 && !hfi_redis_can_fail_over(redis);
    found[TOO_FEW_REPLICAS] |=
        online >= 0 && online < (chosen ? redis->replicas : node->roster.expected);
    return status;
}

static hf_status examine(struct hfi_redis_node *node, bool found[WARNINGS],
                         const struct hfi_call *call)
{
    redisReply *info;
    hf_status status = ask_if_allowed(node, (const char *[]){"INFO", NULL}, &info, call);
    found[REPLICA] |= hfi_redis_info_is(info, "role", "slave");
    found[hfi_redis_info_field(info, "maxmemory_policy") ? EVICTS : UNCHECKED] |=
        !hfi_redis_info_is(info, "maxmemory_policy", "noeviction");
    if (status == HF_OK)
        status = check_persistence(node, info, found, call);
    if (status == HF_OK)
        status = check_replicas(node, info, found, call);
    freeReplyObject(info);
    return status;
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
