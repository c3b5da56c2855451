#include "store/kubernetes/health.h"

#include <stdio.h>

#include "store/kubernetes/clocks.h"
#include "store/kubernetes/leases.h"

/* Reads a Lease that no lock has, which takes the token, a right and the server's own store. */
hf_status hfi_kube_ping(struct hfi_store *store, const struct hfi_call *call)
{
    static const struct kube_name name = {"", "ping.holdfast"};
    KUBE_VIEW view = {0};
    return hfi_kube_get(hfi_kube_of(store), &name, &view, call);
}

hf_status hfi_kube_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    hf_status status = hfi_kube_ping(store, call);
    if (status == HF_OK)
        *unix_ms = hfi_kube_server_ms(hfi_kube_of(store));
    return status;
}

/* Everyone who has logged in may ask this. */
static hf_status ask_right(struct kube_store *kube, const char *verb, bool *allowed,
                           const struct hfi_call *call)
{
    json_t *review = json_pack("{s{s{ss ss ss ss}}}", "spec", "resourceAttributes", "group",
                               "coordination.k8s.io", "resource", "leases", "namespace",
                               kube->address.space, "verb", verb);
    if (!review)
        return hfi_no_memory();
    struct kube_request request = {
        "create", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review};
    json_t *reply;
    hf_status status = hfi_kube_ask(kube, &request, &reply, call);
    *allowed = json_is_true(json_object_get(json_object_get(reply, "status"), "allowed"));
    json_decref(reply);
    json_decref(review);
    return status;
}

hf_status hfi_kube_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                            const struct hfi_call *call)
{
    static const char *const verbs[] = {"get", "list", "watch", "create", "update", "delete"};
    struct kube_store *kube = hfi_kube_of(store);
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        bool allowed;
        hf_status status = ask_right(kube, verbs[i], &allowed, call);
        if (status != HF_OK)
            return hfi_fail_in(status, "cannot ask for this client's rights");
        if (allowed)
            continue;
        char problem[HFI_MESSAGE_SIZE];
        snprintf(problem, sizeof problem, "this client may not %s Leases in the namespace '%s'",
                 verbs[i], kube->address.space);
        warn(problem, "add the verb to its Role, for leases in the group coordination.k8s.io", arg);
    }
    return HF_OK;
}
