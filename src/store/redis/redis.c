/* Opening and closing the store. */
#include "store/redis/redis.h"

#include <stdio.h>

#include "base/text.h"
#include "store/redis/listener.h"
#include "store/redis/settings.h"
#include "store/redis/tls/tls.h"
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
    if (redis->tls_context)
        redis->tls->free_context(redis->tls_context);
}

static hf_status open_redis(struct hfi_store *store, struct hfi_url *url)
{
    struct hfi_redis *redis = hfi_redis_of(store);
    struct hfi_redis_seeds seeds;
    hf_status status = hfi_redis_choose_layout(store);
    if (status == HF_OK)
        status = hfi_redis_read_url(redis, url, &seeds);
    if (status == HF_OK)
        status = hfi_redis_topology_new(redis, &seeds);
    if (status == HF_OK)
        status = hfi_redis_listener_new(redis);
    if (status != HF_OK)
        hfi_redis_close(store);
    return status;
}

HFI_API const struct hfi_driver hfi_driver_redis = {HF_VERSION, sizeof(struct hfi_redis),
                                                    open_redis};
