#include "lock/lease.h"

#include <inttypes.h>

hf_status hfi_lease_check_length(const char *what, int64_t ms)
{
    if (ms < HF_LEASE_MIN_MS || ms > HF_LEASE_MAX_MS)
        return hfi_fail(HF_INVALID, "the %s must be from 500ms to 24h, not %" PRId64 "ms", what,
                        ms);
    return HF_OK;
}

/* Covers clocks whose rates differ by 1%, and stores that round to milliseconds. */
static hfi_time drift(int64_t granted_ms)
{
    return granted_ms * HFI_MS / 100 + 2 * HFI_MS;
}

static int64_t retry_pause_ms(const struct hfi_lease *lease)
{
    return hfi_min(lease->length_ms / 30, 250);
}

void hfi_lease_start(struct hfi_lease *lease, int64_t length_ms, hfi_time cap, hfi_time sent,
                     int64_t granted_ms)
{
    *lease = (struct hfi_lease){.length_ms = length_ms, .cap = cap};
    hfi_lease_extend(lease, sent, granted_ms);
}

void hfi_lease_extend(struct hfi_lease *lease, hfi_time sent, int64_t granted_ms)
{
    if (lease->keep_ms)
        granted_ms = hfi_min(granted_ms, lease->length_ms);
    hfi_time expiry = hfi_min(hfi_after(sent, granted_ms), lease->cap);
    if (expiry >= lease->expiry) {
        lease->expiry = expiry;
        lease->deadline = hfi_max(lease->deadline, expiry - drift((expiry - sent) / HFI_MS));
    }
    /* Even a renewal that gained nothing is followed by a pause, or it would be repeated at once.
     */
    hfi_time pause = hfi_max((lease->expiry - sent) / 3, retry_pause_ms(lease) * HFI_MS);
    if (lease->longest_pause_ms)
        pause = hfi_min(pause, lease->longest_pause_ms * HFI_MS);
    lease->renew_at = lease->expiry == lease->cap ? HFI_NEVER : sent + pause;
}

void hfi_lease_renew_every(struct hfi_lease *lease, int32_t ms, hfi_time sent)
{
    lease->longest_pause_ms = ms;
    if (lease->renew_at != HFI_NEVER)
        lease->renew_at = hfi_min(lease->renew_at, hfi_after(sent, ms));
}

void hfi_lease_keep(struct hfi_lease *lease, int64_t keep_ms, hfi_time now)
{
    if (keep_ms <= lease->length_ms)
        return;
    lease->keep_ms = (int32_t)keep_ms;
    lease->renew_at = now;
}

void hfi_lease_retry(struct hfi_lease *lease, hfi_time now)
{
    if (lease->renew_at != HFI_NEVER)
        lease->renew_at = hfi_after(now, retry_pause_ms(lease));
}

int64_t hfi_lease_wanted_ms(const struct hfi_lease *lease, hfi_time now)
{
    return hfi_min(hfi_max(lease->length_ms, lease->keep_ms), (lease->cap - now) / HFI_MS + 1);
}

hfi_time hfi_lease_patience(const struct hfi_lease *lease, hfi_time now)
{
    hfi_time left = lease->deadline - now;
    return left < 200 * HFI_MS ? lease->deadline : now + left / 2;
}
