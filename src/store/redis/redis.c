/* The Redis store's tables of operations, and opening it. The rest is in three layers, each of
 * which uses only those before it: wire/ talks to one server, topology/ gets a request to the right
 * server, and layouts/ decides what locks and data look like there. */
#include <string.h>

#include "store/redis/layouts/amend.h"
#include "store/redis/layouts/collection.h"
#include "store/redis/layouts/collection_visit.h"
#include "store/redis/layouts/collection_wait.h"
#include "store/redis/layouts/health.h"
#include "store/redis/layouts/names.h"
#include "store/redis/layouts/native.h"
#include "store/redis/layouts/native_admin.h"
#include "store/redis/layouts/native_batch.h"
#include "store/redis/layouts/native_leases.h"
#include "store/redis/layouts/peer.h"
#include "store/redis/layouts/peer_admin.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/layouts/record.h"
#include "store/redis/layouts/steps.h"
#include "store/redis/layouts/task.h"
#include "store/redis/layouts/task_admin.h"
#include "store/redis/layouts/watch.h"
#include "store/redis/layouts/withdraw.h"
#include "store/redis/topology/exchange.h"
#include "store/redis/topology/listener.h"
#include "store/redis/topology/map.h"
#include "store/redis/topology/tracker.h"
#include "store/tls_settings.h"

static const struct hfi_redis_script plain = {
#include "peer_plain.lua.inc"
    ,
#include "peer_plain.lua.sha1"
};

static const struct hfi_redis_script redisson = {
#include "peer_redisson.lua.inc"
    ,
#include "peer_redisson.lua.sha1"
};

static const struct hfi_redis_script redisson_rw = {
#include "peer_redisson_rw.lua.inc"
    ,
#include "peer_redisson_rw.lua.sha1"
};

static const struct hfi_redis_script redisson_fair = {
#include "peer_redisson_fair.lua.inc"
    ,
#include "peer_redisson_fair.lua.sha1"
};

static const struct hfi_redis_script shedlock = {
#include "peer_shedlock.lua.inc"
    ,
#include "peer_shedlock.lua.sha1"
};

static void close_redis(struct hfi_store *store)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    hfi_redis_tracker_free(redis->tracker);
    hfi_redis_listener_free(redis->listener);
    hfi_redis_topology_free(redis->topology);
    hfi_tls_client_close(&redis->tls);
}

static const struct hfi_collection_ops collections = {.run = hfi_redis_collection_run,
                                                      .await = hfi_redis_collection_await,
                                                      .await_turn = hfi_redis_collection_await_turn,
                                                      .pass_turn = hfi_redis_collection_pass_turn,
                                                      .visit = hfi_redis_collection_visit};

static const struct hfi_task_ops tasks = {.add = hfi_redis_task_add,
                                          .take = hfi_redis_task_take,
                                          .release = hfi_redis_release,
                                          .renew = hfi_redis_renew,
                                          .batch = hfi_redis_task_batch,
                                          .queues = hfi_redis_task_queues,
                                          .count = hfi_redis_task_count,
                                          .list = hfi_redis_task_list,
                                          .mend = hfi_redis_task_mend};

static unsigned shard_of(struct hfi_store *store, const char *name)
{
    if (!hfi_redis_is_cluster(hfi_redis_of(store)))
        return 0;
    char key[HFI_REDIS_KEY_SIZE];
    if (store->compat)
        hfi_redis_peer_key(key, store, name);
    else
        hfi_redis_counter_key(key, store, name);
    return hfi_redis_shard(hfi_redis_of(store), key);
}

/* With two batches in flight, the server runs one while the client deals with the other. */
#define COMMON_OPS                                                                                 \
    .batches_at_once = 2, .close = close_redis, .ping = hfi_redis_ping, .claim = hfi_redis_claim,  \
    .release = hfi_redis_release, .shard_of = shard_of, .time = hfi_redis_time,                    \
    .watch = hfi_redis_watch, .unwatch = hfi_redis_unwatch, .diagnose = hfi_redis_diagnose,        \
    .record_get = hfi_redis_record_get, .record_write = hfi_redis_record_write,                    \
    .record_keys = hfi_redis_record_keys, .collections = &collections, .tasks = &tasks

static const struct hfi_redis_layout native = {
    {
        COMMON_OPS,
        .has_permits = true,
        .renew = hfi_redis_native_renew,
        .batch = hfi_redis_native_batch,
        .keep_waiting = hfi_redis_native_keep_waiting,
        .withdraw = hfi_redis_native_withdraw,
        .amend = hfi_redis_native_amend,
        .inspect = hfi_redis_native_inspect,
        .list = hfi_redis_native_list,
        .revoke = hfi_redis_native_revoke,
    },
    hfi_redis_native_write_claim,
    hfi_redis_native_read_claim,
    hfi_redis_native_write_release,
    hfi_redis_native_write_renewal,
    &hfi_redis_deliveries,
};

#define PEER_OPS                                                                                   \
    {                                                                                              \
        {COMMON_OPS,                                                                               \
         .renew = hfi_redis_renew,                                                                 \
         .batch = hfi_redis_batch,                                                                 \
         .withdraw = hfi_redis_peer_withdraw,                                                      \
         .amend = hfi_redis_peer_amend,                                                            \
         .inspect = hfi_redis_peer_inspect,                                                        \
         .list = hfi_redis_peer_list,                                                              \
         .revoke = hfi_redis_peer_revoke},                                                         \
            hfi_redis_peer_write_claim, hfi_redis_peer_read_claim, hfi_redis_peer_write_release,   \
            hfi_redis_peer_write_renewal, &hfi_redis_deliveries                                    \
    }

static const struct hfi_redis_peer peers[] = {
    {PEER_OPS, "redisson", &redisson, .redisson_channel = "redisson_lock__channel"},
    {PEER_OPS, "redisson-fair", &redisson_fair, .redisson_channel = "redisson_lock__channel",
     .queues = true},
    {PEER_OPS, "redisson-fenced", &redisson, .redisson_channel = "redisson_lock__channel",
     .fenced = true},
    {PEER_OPS, "redisson-rw", &redisson_rw, .redisson_channel = "redisson_rwlock", .shares = true},
    {PEER_OPS, "spring", &plain, .needs_namespace = true},
    {PEER_OPS, "setnx", &plain, .needs_namespace = false},
    {PEER_OPS, "shedlock", &shedlock, .is_shedlock = true},
};

/* Sets store->ops to the layout that compat= names. */
static hf_status choose_layout(struct hfi_store *store)
{
    store->ops = &native.ops;
    if (!store->compat)
        return HF_OK;
    for (const struct hfi_redis_peer *peer = peers; peer < peers + sizeof peers / sizeof *peers;
         peer++) {
        if (strcmp(store->compat, peer->compat) != 0)
            continue;
        if (peer->needs_namespace && !store->space_given)
            return hfi_fail(HF_INVALID, "compat=%s needs namespace=, which is the registry key",
                            peer->compat);
        if (peer->is_shedlock)
            hfi_redis_peer_use_shedlock_space(store);
        store->ops = &peer->layout.ops;
        return HF_OK;
    }
    return hfi_fail(HF_INVALID,
                    "Redis has no layout compat=%s; it has redisson, redisson-fair, "
                    "redisson-fenced, redisson-rw, spring, setnx and shedlock",
                    store->compat);
}

static hf_status open_redis(struct hfi_store *store, struct hfi_url *url)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    struct hfi_redis_seeds seeds;
    hf_status status = choose_layout(store);
    if (status == HF_OK)
        status = hfi_redis_read_url(redis, url, &seeds);
    if (status == HF_OK)
        status = hfi_redis_topology_new(redis, &seeds, &hfi_redis_pool_ops);
    if (status == HF_OK)
        status = hfi_redis_listener_new(redis);
    if (status == HF_OK)
        status = hfi_redis_tracker_new(redis);
    if (status != HF_OK)
        close_redis(store);
    return status;
}

HFI_API const struct hfi_driver hfi_driver_redis = {HF_VERSION, sizeof(struct hfi_redis),
                                                    open_redis};
