/* Opening and closing the store. */
#include "store/redis/redis.h"

#include <stdio.h>

#include "core/text.h"
#include "store/redis/listener.h"
#include "store/redis/topology.h"

void hfi_redis_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store, const char *kind,
                   const char *name)
{
    snprintf(key, HFI_REDIS_KEY_SIZE, "%s:{%02x}:%s:%s", store->space, hfi_bucket(name), kind,
             name);
}

void hfi_redis_counter_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                           const char *name)
{
    snprintf(key, HFI_REDIS_KEY_SIZE, "%s:{%02x}:counter", store->space, hfi_bucket(name));
}

void hfi_redis_close(struct hfi_store *store)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    hfi_redis_listener_free(redis->listener);
    hfi_redis_topology_free(redis->topology);
}

static hf_status open_redis(struct hfi_store *store, struct hfi_url *url)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    redis->user = url->user;
    redis->password = url->password;
    if (url->user && !url->password) /* it may be a password, so it is not shown */
        return hfi_fail(HF_INVALID, "write credentials as :PASSWORD@host or USER:PASSWORD@host");

    hf_status status = hfi_redis_choose_layout(store);
    if (status == HF_OK)
        status = hfi_redis_topology_new(redis, url);
    if (status == HF_OK)
        status = hfi_redis_listener_new(redis);
    if (status != HF_OK)
        hfi_redis_close(store);
    return status;
}

HFI_API const struct hfi_driver hfi_driver_redis = {HF_VERSION, sizeof(struct hfi_redis),
                                                    open_redis};
