#include "store/redis/layouts/watch.h"

#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/discovery.h"
#include "store/redis/topology/tracker.h"

/* The look that this leaves finds an address or a primary that has moved without a word. */
enum { TRACKED_POLL_MS = 5000 };

static const char *lock_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                            const char *name)
{
    if (store->compat)
        hfi_redis_peer_key(key, store, name);
    else
        hfi_redis_key(key, store, "lock", name);
    return key;
}

hf_status hfi_redis_watch(struct hfi_store *store, const char *name, int64_t *poll_ms,
                          const struct hfi_call *call)
{
    hfi_redis_check_route_for_watch(hfi_redis_of(store), call);
    char key[HFI_REDIS_KEY_SIZE];
    if (hfi_redis_track(hfi_redis_of(store), lock_key(key, store, name), name))
        *poll_ms = TRACKED_POLL_MS;
    return HF_OK;
}

void hfi_redis_unwatch(struct hfi_store *store, const char *name)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_untrack(hfi_redis_of(store), lock_key(key, store, name));
}
