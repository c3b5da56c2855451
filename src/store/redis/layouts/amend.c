#include "store/redis/layouts/amend.h"

#include "store/redis/layouts/peer.h"
#include "store/redis/layouts/peer_names.h"
#include "store/redis/topology/queries.h"

static const struct hfi_redis_script amend_script = {
#include "amend.lua.inc"
    ,
#include "amend.lua.sha1"
};

/* Ends a request with the arguments that lua/amend.lua describes, and sends it. */
static hf_status send_amendment(struct hfi_store *store, struct hfi_redis_request *request,
                                const struct hfi_claim *claim,
                                const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    hfi_redis_add(request, claim->id);
    hfi_redis_add_int(request, claim->token);
    hfi_redis_add_int(request, amendment->lease_ms);
    hfi_redis_add_int(request, amendment->share ? (int64_t)amendment->limit : -1);
    if (amendment->label)
        hfi_redis_add(request, amendment->label);
    request->lease_ms = amendment->lease_ms;
    int64_t found;
    unsigned flags = HFI_REDIS_DURABLE | (amendment->lease_ms ? HFI_REDIS_ONCE : 0);
    hf_status status = hfi_redis_run_int(hfi_redis_of(store), request, flags, &found, call);
    /* The server may have refused a command, such as WAIT, that came after the change. */
    if (status == HF_UNSUPPORTED && amendment->share)
        return HF_IN_DOUBT;
    return status == HF_OK && found != 1 ? HF_LOST : status;
}

hf_status hfi_redis_native_amend(struct hfi_store *store, const struct hfi_claim *claim,
                                 const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    char key[HFI_REDIS_KEY_SIZE];
    hfi_redis_key(key, store, "lock", claim->name);
    struct hfi_redis_request request;
    hfi_redis_script(&request, &amend_script, 1, key);
    return send_amendment(store, &request, claim, amendment, call);
}

hf_status hfi_redis_peer_amend(struct hfi_store *store, const struct hfi_claim *claim,
                               const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    hf_status status = hfi_redis_peer_check_amendment(store, claim, amendment);
    if (status != HF_OK)
        return status;
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock;
    lock.request = &request;
    hfi_redis_peer_name(&lock, store, claim->name);
    hfi_redis_peer_hold_request(&lock, store, "amend");
    return send_amendment(store, &request, claim, amendment, call);
}
