#include "store/redis/layouts/keys.h"

#include <stdio.h>

#include "base/text.h"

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
