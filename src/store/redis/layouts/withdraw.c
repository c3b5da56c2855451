#include "store/redis/layouts/withdraw.h"

#include "store/redis/layouts/keys.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/queries.h"

static const struct hfi_redis_script withdraw_script = {
#include "withdraw.lua.inc"
    ,
#include "withdraw.lua.sha1"
};

hf_status hfi_redis_native_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                                    const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_key(key, store, "lock", claim->name);
    struct hfi_redis_request request;
    hfi_redis_script(&request, &withdraw_script, 1, key);
    hfi_redis_add(&request, claim->id);
    return hfi_redis_run_int(hfi_redis_of(store), &request, 0, &(int64_t){0}, call);
}

hf_status hfi_redis_peer_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                                  const struct hfi_call *call)
{
    if (!hfi_redis_peer_of(store)->queues)
        return HF_OK;
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock;
    lock.request = &request;
    hfi_redis_peer_name(&lock, store, claim->name);
    hfi_redis_peer_request(&lock, store, NULL, "withdraw");
    hfi_redis_add(&request, claim->id);
    return hfi_redis_run_int(hfi_redis_of(store), &request, 0, &(int64_t){0}, call);
}
