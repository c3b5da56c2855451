#include "store/etcd/release.h"

#include "store/etcd/extend.h"
#include "store/etcd/listener.h"
#include "store/etcd/tenants.h"
#include "store/etcd/view.h"

/* For a key that is never used twice. A full server allows this, and may refuse a transaction. */
static hf_status remove_key(struct etcd_op *op, ProtobufCBinaryData key, bool *removed,
                            bool *revoked)
{
    Hfi__DeleteRangeRequest request = hfi_etcd_delete(key);
    request.prev_kv = true;
    hf_status status;
    Hfi__DeleteRangeResponse *reply = hfi_etcd_send(op, &request, &status);
    *removed = reply && reply->n_prev_kvs > 0;
    if (*removed) {
        struct etcd_entry entry = hfi_etcd_entry_parse(reply->prev_kvs[0]);
        *revoked = entry.revoked || !entry.ours;
        if (entry.ours)
            hfi_etcd_lease_discard(op, entry.kv->lease);
    }
    hfi_etcd_free(reply);
    return status;
}

/* Adds the removal to a transaction that has its condition. */
static hf_status remove_if(struct etcd_op *op, struct etcd_txn *txn, const struct etcd_entry *entry,
                           bool *removed)
{
    Hfi__DeleteRangeRequest request = hfi_etcd_delete(entry->kv->key);
    hfi_etcd_then(txn, &request);
    hf_status status = hfi_etcd_commit(op, txn, removed);
    txn->request.n_success = 0;
    if (*removed && entry->ours)
        hfi_etcd_lease_discard(op, entry->kv->lease);
    return status;
}

hf_status hfi_etcd_remove(struct etcd_op *op, const struct etcd_entry *entry, bool *removed)
{
    struct etcd_txn txn;
    hfi_etcd_txn_init(&txn);
    hfi_etcd_if_created(&txn, entry->kv->key, entry->kv->create_revision);
    hf_status status = remove_if(op, &txn, entry, removed);
    if (op->error != HFI_ETCD_NO_SPACE || !entry->ours)
        return status;
    /* Only a keyed claim's key is used again, and that has a lease of its own. */
    if (entry->kv->lease < ETCD_FIRST_OWN_LEASE)
        return remove_key(op, entry->kv->key, removed, &(bool){false});
    status = hfi_etcd_lease_revoke_own(op, entry->kv->lease);
    *removed = status == HF_OK;
    return op->error == HFI_ETCD_LEASE_NOT_FOUND ? HF_OK : status;
}

hf_status hfi_etcd_remove_unchanged(struct etcd_op *op, const struct etcd_entry *entry,
                                    bool *removed)
{
    struct etcd_txn txn;
    hfi_etcd_txn_init(&txn);
    hfi_etcd_if_modified(&txn, entry->kv->key, entry->kv->mod_revision);
    return remove_if(op, &txn, entry, removed);
}

/* Removes a keyed claim if it has this token, or with the token 0, if it still waits. */
static hf_status release_keyed(struct etcd_op *op, const struct hfi_claim *claim, int64_t token)
{
    char key[ETCD_KEY_SIZE];
    struct etcd_view view = {0};
    hf_status status = hfi_etcd_view_read(op, claim->name, NULL, &view);
    size_t place = hfi_etcd_queue_find(&view.queue, hfi_etcd_claim_key(op->etcd, claim, key));
    bool released = false;
    if (place < view.queue.count) {
        const struct etcd_entry *entry = &view.queue.entries[place];
        if (token == 0 && place >= view.queue.holders)
            status = hfi_etcd_remove_unchanged(op, entry, &released);
        else if (token != 0 && token == hfi_etcd_token(op->etcd, entry->kv->create_revision))
            status = hfi_etcd_remove(op, entry, &released);
        released &= !entry->revoked;
    }
    hfi_etcd_view_clear(&view);
    return status == HF_OK && !released ? HF_LOST : status;
}

hf_status hfi_etcd_release(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    if (hfi_claim_is_keyed(claim))
        return release_keyed(&op, claim, claim->token);
    hfi_etcd_stop_awaiting(op.etcd, claim->id);
    char key[ETCD_KEY_SIZE];
    bool removed;
    bool revoked = false;
    hfi_etcd_claim_key(op.etcd, claim, key);
    hf_status status = remove_key(&op, hfi_etcd_bytes(key), &removed, &revoked);
    if (status != HF_OK)
        return status;
    if (hfi_etcd_is_tenant(claim))
        hfi_etcd_tenant_remove(op.etcd, claim->id);
    return removed && !revoked ? HF_OK : HF_LOST;
}

hf_status hfi_etcd_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    hf_status status = release_keyed(&op, claim, 0);
    return status == HF_LOST ? HF_OK : status;
}
