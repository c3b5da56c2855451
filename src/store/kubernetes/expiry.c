#include "store/kubernetes/expiry.h"

#include <inttypes.h>

#include "store/kubernetes/clocks.h"

hfi_time hfi_kube_own_stamp(const struct kube_store *kube, const struct kube_lease *lease)
{
    const json_t *stamp = json_object_get(json_object_get(lease->seen, "clocks"), kube->clock);
    int64_t ms = json_integer_value(stamp);
    return ms > 0 && ms <= hfi_now() / HFI_MS + 1 ? ms * HFI_MS : HFI_NEVER;
}

static hfi_time find_stale_at(const struct kube_store *kube, const struct kube_lease *lease)
{
    int64_t written_ms = lease->written_ms >= 0 ? lease->written_ms : lease->renewed_ms;
    int64_t left_ms = written_ms + lease->duration_ms - hfi_kube_server_ms(kube);
    return hfi_now() +
           hfi_min(hfi_max(left_ms, -HF_LEASE_MAX_MS), lease->duration_ms + HF_LEASE_MAX_MS) *
               HFI_MS;
}

struct kube_expiry hfi_kube_expiry(const struct kube_store *kube, const struct kube_view *view)
{
    const struct kube_lease *lease = view->lease;
    hfi_time duration = lease->duration_ms * HFI_MS;
    hfi_time since = hfi_min(view->since, hfi_kube_own_stamp(kube, lease));
    int64_t ms = hfi_min(hfi_max(hfi_kube_number(lease->seen, "ms"), 0), lease->duration_ms);
    since = hfi_min(since, view->read_at - ms * HFI_MS);

    hfi_time stale_at = find_stale_at(kube, lease);
    hfi_time by_annotation = hfi_max(since + duration, stale_at);
    return (struct kube_expiry){since, hfi_min(view->since + duration, by_annotation), stale_at,
                                stale_at + 1000 * HFI_MS};
}

bool hfi_kube_is_live(const struct kube_store *kube, const struct kube_view *view)
{
    if (!hfi_kube_has_holder(view->lease))
        return false;
    hfi_time over_at = hfi_kube_expiry(kube, view).at;
    return hfi_now() < over_at;
}

void hfi_kube_warn_if_stale(struct kube_store *kube, const struct kube_name *name,
                            const struct kube_view *view)
{
    const struct kube_lease *lease = view->lease;
    int64_t age_ms = hfi_kube_server_ms(kube) - lease->written_ms;
    if (lease->written_ms < 0 || age_ms < lease->duration_ms + 1000)
        return;
    pthread_mutex_lock(&kube->mutex);
    struct kube_known *known = hfi_kube_find(kube, name->object);
    bool said = known && known->warned == lease->record;
    if (known)
        known->warned = lease->record;
    pthread_mutex_unlock(&kube->mutex);
    if (!said)
        hfi_log(&kube->base, HF_LOG_WARNING,
                "the holder of '%s' seems dead, since it has not renewed for %" PRId64
                "s; a wait of %" PRId64 "s takes the lock over, as do repeated tries, or break it "
                "with --now",
                name->lock, age_ms / 1000,
                hfi_max(hfi_kube_expiry(kube, view).at - hfi_now(), 0) / HFI_MS / 1000 + 1);
}
