#include "store/at_least.h"

hf_status hfi_take_at_least(struct hfi_store *store, struct hfi_url *url)
{
    if (!hfi_url_find(url, "at_least"))
        return HF_OK;
    if (!store->compat || strcmp(store->compat, "shedlock") != 0)
        return hfi_fail(HF_INVALID, "bad store URL: at_least= is ShedLock's lockAtLeastFor, so it "
                                    "needs compat=shedlock");
    if (hfi_url_take_duration(url, "at_least", &store->at_least_ms) != HF_OK)
        return HF_INVALID;
    if (store->at_least_ms < 0 || store->at_least_ms > HF_LEASE_MAX_MS)
        return hfi_fail(HF_INVALID, "bad store URL: at_least= must be from 0 to 24h");
    return HF_OK;
}
