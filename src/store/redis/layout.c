/* From compat= to a layout. */
#include <string.h>

#include "store/redis/native.h"
#include "store/redis/peer.h"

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

#define PEER_OPS                                                                                   \
    {                                                                                              \
        HFI_REDIS_COMMON_OPS, .claim = hfi_redis_peer_claim, .release = hfi_redis_peer_release,    \
                              .renew = hfi_redis_peer_renew, .inspect = hfi_redis_peer_inspect,    \
                              .list = hfi_redis_peer_list, .revoke = hfi_redis_peer_revoke         \
    }

static const struct hfi_redis_peer peers[] = {
    {PEER_OPS, "redisson", &redisson, .redisson_channel = "redisson_lock__channel"},
    {PEER_OPS, "redisson-fenced", &redisson, .redisson_channel = "redisson_lock__channel",
     .fenced = true},
    {PEER_OPS, "redisson-rw", &redisson_rw, .redisson_channel = "redisson_rwlock", .shares = true},
    {PEER_OPS, "spring", &plain, .needs_namespace = true},
    {PEER_OPS, "setnx", &plain, .needs_namespace = false},
};

hf_status hfi_redis_choose_layout(struct hfi_store *store)
{
    store->ops = &hfi_redis_native_ops;
    if (!store->compat)
        return HF_OK;
    for (const struct hfi_redis_peer *peer = peers; peer < peers + sizeof peers / sizeof *peers;
         peer++) {
        if (strcmp(store->compat, peer->compat) != 0)
            continue;
        if (peer->needs_namespace && !store->space_given)
            return hfi_fail(HF_INVALID, "compat=%s needs namespace=, which is the registry key",
                            peer->compat);
        store->ops = &peer->ops;
        return HF_OK;
    }
    return hfi_fail(HF_INVALID,
                    "Redis has no layout compat=%s; it has redisson, redisson-fenced, "
                    "redisson-rw, spring and setnx",
                    store->compat);
}
