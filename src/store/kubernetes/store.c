/* The Kubernetes store's table of operations. */
#include "base/fork_gate.h"
#include "store/kubernetes/address.h"
#include "store/kubernetes/admin.h"
#include "store/kubernetes/claim.h"
#include "store/kubernetes/clocks.h"
#include "store/kubernetes/follow.h"
#include "store/kubernetes/health.h"
#include "store/kubernetes/hold.h"

static void close_store(struct hfi_store *store)
{
    struct kube_store *kube = hfi_kube_of(store);
    hfi_kube_stop_following(kube);
    hfi_pool_destroy(&kube->pool);
    hfi_kube_forget_all(kube);
    pthread_mutex_destroy(&kube->mutex);
}

static const struct hfi_store_ops ops = {
    .answers_from_memory = true,
    .close = close_store,
    .ping = hfi_kube_ping,
    .claim = hfi_kube_claim,
    .release = hfi_kube_release,
    .renew = hfi_kube_renew,
    .amend = hfi_kube_amend,
    .unwatch = hfi_kube_unwatch,
    .inspect = hfi_kube_inspect,
    .inspect_many = hfi_kube_inspect_many,
    .list = hfi_kube_list,
    .revoke = hfi_kube_revoke,
    .time = hfi_kube_time,
    .diagnose = hfi_kube_diagnose,
};

static hf_status open_store(struct hfi_store *store, struct hfi_url *url)
{
    struct kube_store *kube = hfi_kube_of(store);
    if (store->compat)
        return hfi_fail(HF_INVALID, "Kubernetes needs no compat=; its Leases are client-go's");
    hf_status status = hfi_kube_locate(kube, url);
    if (status != HF_OK)
        return status;
    hfi_hold_forks(); /* a child would wait for ever for a seed that was half made */
    json_object_seed(0);
    hfi_allow_forks();
    hfi_kube_name_clock(kube->clock);
    hfi_kube_api_init(kube);
    pthread_mutex_init(&kube->mutex, NULL);
    store->ops = &ops;
    return HF_OK;
}

HFI_API const struct hfi_driver hfi_driver_kubernetes = {HF_VERSION, sizeof(struct kube_store),
                                                         open_store};
