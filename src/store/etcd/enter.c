#include "store/etcd/enter.h"

#include "store/etcd/extend.h"

/* Whether a claim is dated as granted even in a queue that is not empty. If it has to wait after
 * all, its move to a shorter lease takes the date off. */
static bool expects_grant(const struct etcd_attempt *attempt)
{
    const struct hfi_ask *ask = attempt->ask;
    return attempt->claim->mode == HF_SHARED && hfi_etcd_is_tenant(attempt->claim) &&
           (!ask->queue || ask->lease_ms > ask->wait_lease_ms);
}

/* Puts the key on the lease `if_free` if the queue is empty, and otherwise on `if_busy`, and then
 * reads the queue. A lease of 0 stands for no put. */
static hf_status put(struct etcd_attempt *attempt, int64_t if_free, int64_t if_busy)
{
    struct etcd_span span;
    hfi_etcd_lock_span(attempt->op.etcd, attempt->claim->name, &span);
    ProtobufCBinaryData key = hfi_etcd_bytes(attempt->key);
    struct etcd_entry entry = hfi_etcd_entry_of(attempt->claim);
    char values[2][ETCD_VALUE_SIZE];
    int64_t now_ms = hfi_etcd_wall_ms();
    if (expects_grant(attempt))
        entry.granted_ms = now_ms;
    Hfi__PutRequest queue = hfi_etcd_put(key, hfi_etcd_entry_format(&entry, values[0]), if_busy);
    entry.granted_ms = now_ms;
    Hfi__PutRequest take = hfi_etcd_put(key, hfi_etcd_entry_format(&entry, values[1]), if_free);
    Hfi__RangeRequest get = hfi_etcd_get_span(&span);

    struct etcd_txn txn, join;
    hfi_etcd_txn_init(&join);
    hfi_etcd_if_created(&join, key, 0);
    if (if_busy)
        hfi_etcd_then(&join, &queue);
    hfi_etcd_txn_init(&txn);
    hfi_etcd_if_none_after(&txn, &span, 0);
    hfi_etcd_then(&txn, &take);
    hfi_etcd_else(&txn, &join.request);
    hfi_etcd_else(&txn, &get);

    struct hfi_etcd_request request = {.message = &txn.request};
    hf_status status = hfi_etcd_send_renewing(&attempt->op, &request, 1, attempt->leases, 2);
    /* A put that arrives after the claim's release must not find a lease that others keep alive. */
    if (hfi_etcd_may_yet_arrive(&request) || request.error == HFI_ETCD_LEASE_NOT_FOUND) {
        hfi_etcd_lease_retire(attempt->op.etcd, if_free);
        hfi_etcd_lease_retire(attempt->op.etcd, if_busy);
    }
    attempt->written |= request.in_doubt;
    if (status != HF_OK)
        return status;

    struct etcd_view *view = &attempt->view;
    hfi_etcd_view_clear(view);
    const Hfi__TxnResponse *reply = view->reply = request.reply;
    view->revision = reply->header->revision;
    attempt->written |= reply->succeeded || if_busy;
    if (reply->succeeded) {
        attempt->first_at = view->revision;
        return HF_OK;
    }
    const Hfi__RangeResponse *claims =
        hfi_etcd_response(reply, 1, HFI__RESPONSE_OP__RESPONSE_RESPONSE_RANGE);
    return claims ? hfi_etcd_queue_parse(&view->queue, claims) : HF_UNAVAILABLE;
}

/* Whether the claim is not in the queue that was last seen, and ought to be. */
static bool should_join(const struct etcd_attempt *attempt, hf_status *status)
{
    const struct etcd_queue *queue = &attempt->view.queue;
    if (*status != HF_OK || attempt->first_at ||
        hfi_etcd_queue_find(queue, attempt->key) < queue->count)
        return false;
    struct etcd_entry entry = hfi_etcd_entry_of(attempt->claim);
    if (entry.mode == HF_SHARED)
        *status = hfi_etcd_queue_check_limit(queue, queue->count, entry.limit);
    return *status == HF_OK && (attempt->ask->queue || hfi_etcd_queue_admits(queue, &entry));
}

/* A shared claim is likely to be granted even in a queue that is not empty, so it starts on its
 * full lease. The lease for waiting is granted only once it is needed. */
static hf_status enter_as_tenant(struct etcd_attempt *attempt)
{
    struct etcd_op *op = &attempt->op;
    struct etcd_lease *full = &attempt->leases[0];
    struct etcd_lease *brief = &attempt->leases[1];
    int64_t full_s = hfi_etcd_seconds(attempt->ask->lease_ms);
    int64_t brief_s = hfi_etcd_seconds(attempt->ask->wait_lease_ms);
    bool one_lease = brief_s == full_s || attempt->claim->mode == HF_SHARED;
    *brief = (struct etcd_lease){0};
    hf_status status = hfi_etcd_lease_share(op, full_s, full);
    if (status != HF_OK)
        return status;
    if (attempt->ask->queue && !one_lease)
        *brief = hfi_etcd_lease_find(op->etcd, brief_s);
    status = put(attempt, full->id, attempt->ask->queue && one_lease ? full->id : brief->id);
    if (!should_join(attempt, &status))
        return status;
    if (!one_lease)
        status = hfi_etcd_lease_share(op, brief_s, brief);
    return status == HF_OK ? put(attempt, full->id, one_lease ? full->id : brief->id) : status;
}

/* A grant costs a write, so this looks first. The caller extends a lease that proves too short. */
static hf_status enter_on_own_lease(struct etcd_attempt *attempt)
{
    const struct hfi_ask *ask = attempt->ask;
    const struct etcd_queue *queue = &attempt->view.queue;
    struct etcd_lease *lease = &attempt->leases[0];
    *lease = (struct etcd_lease){0};
    hf_status status = hfi_etcd_view_read(&attempt->op, attempt->claim->name, NULL, &attempt->view);
    while (should_join(attempt, &status)) {
        bool is_free = queue->count == 0;
        int64_t seconds = hfi_etcd_seconds(is_free ? ask->lease_ms : ask->wait_lease_ms);
        status = hfi_etcd_lease_grant_own(&attempt->op, seconds, lease);
        if (status == HF_OK)
            status = put(attempt, lease->id, is_free ? 0 : lease->id);
        if (status == HF_OK && is_free && !attempt->first_at)
            hfi_etcd_lease_discard(&attempt->op, lease->id);
    }
    return status;
}

hf_status hfi_etcd_enter(struct etcd_attempt *attempt)
{
    if (!hfi_etcd_is_tenant(attempt->claim))
        return enter_on_own_lease(attempt);
    hf_status status = enter_as_tenant(attempt);
    if (attempt->op.error == HFI_ETCD_LEASE_NOT_FOUND) /* somebody revoked it while it was idle */
        status = enter_as_tenant(attempt);
    return status;
}
