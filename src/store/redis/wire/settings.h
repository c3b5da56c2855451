/* What a Redis URL says. */
#ifndef HOLDFAST_REDIS_SETTINGS_H
#define HOLDFAST_REDIS_SETTINGS_H

#include "store/redis/wire/state.h"

struct hfi_redis_seeds {
    struct hfi_redis_address addresses[HFI_URL_MAX_HOSTS];
    size_t count;
    char group[HF_NAME_MAX + 1]; /* if not empty, they are Sentinels that call the primary this */
};

/* Fills in the settings of `redis`, and for TLS loads the module and the certificates. */
hf_status hfi_redis_read_url(struct hfi_redis *redis, struct hfi_url *url,
                             struct hfi_redis_seeds *seeds);

#endif
