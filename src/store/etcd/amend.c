#include "store/etcd/amend.h"

#include "store/etcd/own_lease.h"
#include "store/etcd/release.h"
#include "store/etcd/view.h"
#include "store/seats.h"

/* A claim that joins meanwhile may have another limit, so the queue must not have grown. */
static hf_status share(struct etcd_op *op, const char *name, const struct etcd_view *view,
                       struct etcd_entry *entry, uint32_t limit, bool *done)
{
    hf_status status = hfi_etcd_queue_check_limit(&view->queue, view->queue.count, limit);
    if (status != HF_OK)
        return status;
    entry->mode = HF_SHARED;
    entry->limit = limit;
    struct etcd_span span;
    hfi_etcd_lock_span(op->etcd, name, &span);
    struct etcd_rewrite rewrite;
    hfi_etcd_rewrite_init(&rewrite, entry, entry->kv->lease);
    hfi_etcd_if_none_after(&rewrite.txn, &span, view->revision);
    return hfi_etcd_commit(op, &rewrite.txn, done);
}

static hf_status amend_as_seen(struct etcd_op *op, const struct hfi_claim *claim,
                               const struct hfi_amendment *amendment, const struct etcd_view *view,
                               bool *done)
{
    char key[ETCD_KEY_SIZE];
    size_t place = hfi_etcd_queue_find(&view->queue, hfi_etcd_claim_key(op->etcd, claim, key));
    if (place >= view->queue.holders)
        return HF_LOST;
    struct etcd_entry entry = view->queue.entries[place];
    if (!entry.ours || entry.revoked ||
        hfi_etcd_token(op->etcd, entry.kv->create_revision) != claim->token)
        return HF_LOST;
    if (amendment->label)
        entry.label = hfi_etcd_bytes(amendment->label);
    if (amendment->share)
        return share(op, claim->name, view, &entry, amendment->limit, done);
    if (!amendment->lease_ms)
        return hfi_etcd_rewrite(op, &entry, entry.kv->lease, done);
    hf_status status = hfi_etcd_move_to_own(op, entry, hfi_etcd_seconds(amendment->lease_ms), done);
    return status != HF_OK && op->in_doubt ? HF_IN_DOUBT : status;
}

hf_status hfi_etcd_amend(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    if (amendment->share && op.etcd->compat)
        return hfi_fail(HF_UNSUPPORTED, "compat=etcd has no shared mode");
    if (hfi_seat_index(claim->id) > 0) /* the claim's one key has all its seats */
        return HF_OK;
    struct etcd_view view = {0};
    hf_status status = HF_OK;
    for (bool done = false; status == HF_OK && !done;) {
        status = hfi_etcd_view_read(&op, claim->name, NULL, &view);
        if (status == HF_OK)
            status = amend_as_seen(&op, claim, amendment, &view, &done);
    }
    hfi_etcd_view_clear(&view);
    return status;
}

/* Marks the hold as broken, reading it again for as long as its holder changes it first. */
static hf_status mark(struct etcd_op *op, struct etcd_entry entry, bool *marked)
{
    Hfi__RangeRequest get = hfi_etcd_get(entry.kv->key);
    int64_t token = hfi_etcd_token(op->etcd, entry.kv->create_revision);
    Hfi__RangeResponse *reply = NULL;
    hf_status status = HF_OK;
    while (!(*marked = entry.revoked)) {
        entry.revoked = true;
        status = hfi_etcd_rewrite(op, &entry, entry.kv->lease, marked);
        if (status != HF_OK || *marked)
            break;
        hfi_etcd_free(reply);
        reply = hfi_etcd_send(op, &get, &status);
        if (!reply || hfi_etcd_entry_find(op->etcd, reply, token, &entry) == HFI_RENEWAL_GONE)
            break;
    }
    hfi_etcd_free(reply);
    return status;
}

static hf_status revoke_one(struct etcd_op *op, const struct etcd_entry *entry, bool now,
                            bool *revoked)
{
    if (!entry->ours && !hfi_etcd_looks_like_claim(entry->kv))
        return hfi_fail(
            HF_INVALID,
            "the key %.*s may be data and not a claim; if it is a claim, delete it with etcdctl",
            (int)hfi_min((int64_t)entry->kv->key.len, HF_NAME_MAX), (char *)entry->kv->key.data);
    if (!entry->ours && !now)
        return hfi_fail(HF_UNSUPPORTED, "a peer's hold can only be broken at once (--now, or "
                                        "HF_BREAK_NOW), while its holder may still be at work");
    hf_status status = now ? hfi_etcd_remove(op, entry, revoked) : mark(op, *entry, revoked);
    return status != HF_OK && op->in_doubt ? HF_IN_DOUBT : status;
}

hf_status hfi_etcd_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                          const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    struct etcd_view view = {0};
    hf_status status = hfi_etcd_view_read(&op, name, NULL, &view);
    bool any = false;
    for (size_t i = 0; i < view.queue.holders && status == HF_OK; i++) {
        const struct etcd_entry *entry = &view.queue.entries[i];
        bool revoked = false;
        if (token == 0 || token == hfi_etcd_token(op.etcd, entry->kv->create_revision))
            status = revoke_one(&op, entry, now, &revoked);
        any |= revoked;
    }
    hfi_etcd_view_clear(&view);
    return status == HF_OK && !any ? HF_NOT_FOUND : status;
}
