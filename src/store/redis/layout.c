/* From compat= to a layout. */
#include "store/redis/native.h"

hf_status hfi_redis_choose_layout(struct hfi_store *store)
{
    if (store->compat)
        return hfi_fail(HF_INVALID, "Redis has no layout compat=%s", store->compat);
    store->ops = &hfi_redis_native_ops;
    return HF_OK;
}
