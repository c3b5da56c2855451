#include "store/etcd/own_lease.h"

#include "store/etcd/leases.h"

/* What a server with the default election timeout grants at least. */
enum { USUAL_MINIMUM_S = 2 };

hf_status hfi_etcd_extend_in_place(struct etcd_op *op, struct etcd_extension *extension,
                                   const struct etcd_entry *entry)
{
    Hfi__LeaseKeepAliveRequest keep_alive = HFI__LEASE_KEEP_ALIVE_REQUEST__INIT;
    keep_alive.id = entry->kv->lease;
    Hfi__RangeRequest get = hfi_etcd_get(entry->kv->key);
    hf_status status;
    Hfi__LeaseKeepAliveResponse *kept = hfi_etcd_send(op, &keep_alive, &status);
    Hfi__RangeResponse *reply = kept ? hfi_etcd_send(op, &get, &status) : NULL;
    if (reply) {
        struct etcd_entry now;
        extension->result = hfi_etcd_entry_find(op->etcd, reply, extension->token, &now);
        bool found = extension->result == HFI_RENEWAL_EXTENDED;
        /* In another term, the keep-alive may have gone to a leader that had been deposed. */
        if (found && (now.moving || now.kv->lease != keep_alive.id ||
                      kept->header->raft_term != reply->header->raft_term))
            extension->result = HFI_RENEWAL_UNKNOWN;
        else if (found && kept->ttl <= 0)
            extension->result = HFI_RENEWAL_GONE;
        else if (found && kept->ttl < hfi_etcd_seconds(extension->lease_ms))
            extension->lease_ms = kept->ttl * 1000;
    }
    hfi_etcd_free(kept);
    hfi_etcd_free(reply);
    return status;
}

hf_status hfi_etcd_move_to_own(struct etcd_op *op, struct etcd_entry entry, int64_t seconds,
                               bool *moved)
{
    struct etcd_lease lease;
    *moved = false;
    entry.moving = false;
    hf_status status = hfi_etcd_lease_grant_own(op, seconds, &lease);
    if (status != HF_OK) {
        op->in_doubt = false; /* of the move */
        return status;
    }
    status = hfi_etcd_rewrite(op, &entry, lease.id, moved);
    if (status == HF_OK)
        hfi_etcd_lease_discard(op, *moved ? entry.kv->lease : lease.id);
    return status;
}

/* One step. `left_s` is rounded down. */
static hf_status advance(struct etcd_op *op, struct etcd_extension *extension,
                         struct etcd_entry entry, int64_t left_s, int64_t granted_s)
{
    int64_t wanted_s = hfi_etcd_seconds(extension->lease_ms);
    bool own = entry.kv->lease >= ETCD_FIRST_OWN_LEASE;
    bool undated = extension->held && !entry.granted_ms;
    bool done;
    if (entry.moving) {
        if (undated)
            entry.granted_ms = hfi_etcd_wall_ms();
        /* A shared lease is kept alive together with the read, so that may still be on its way. */
        int64_t promised_s = own ? left_s + 1 : granted_s;
        hf_status status = hfi_etcd_move_to_own(op, entry, hfi_max(wanted_s, promised_s), &done);
        if (done)
            extension->result = HFI_RENEWAL_EXTENDED;
        return status;
    }
    if (own && !undated && left_s >= wanted_s) {
        extension->result = HFI_RENEWAL_EXTENDED;
        return HF_OK;
    }
    if (own && !undated && granted_s >= wanted_s && granted_s <= hfi_max(wanted_s, USUAL_MINIMUM_S))
        return hfi_etcd_extend_in_place(op, extension, &entry);
    entry.moving = true;
    return hfi_etcd_rewrite(op, &entry, entry.kv->lease, &done);
}

static hf_status attempt(struct etcd_op *op, struct etcd_extension *extension, const char *key)
{
    Hfi__RangeRequest get = hfi_etcd_get(hfi_etcd_bytes(key));
    hf_status status;
    Hfi__RangeResponse *reply = hfi_etcd_send(op, &get, &status);
    if (!reply)
        return status;
    struct etcd_entry entry;
    extension->result = hfi_etcd_entry_find(op->etcd, reply, extension->token, &entry);
    if (extension->result == HFI_RENEWAL_EXTENDED) {
        extension->result = HFI_RENEWAL_UNKNOWN;
        Hfi__LeaseTimeToLiveRequest ask = HFI__LEASE_TIME_TO_LIVE_REQUEST__INIT;
        ask.id = entry.kv->lease;
        Hfi__LeaseTimeToLiveResponse *lease = hfi_etcd_send(op, &ask, &status);
        /* In an earlier term than the read, the answer came from a leader that has been deposed. */
        if (lease && lease->header->raft_term >= reply->header->raft_term)
            status =
                advance(op, extension, entry, hfi_etcd_time_to_live_s(lease), lease->granted_ttl);
        hfi_etcd_free(lease);
    }
    hfi_etcd_free(reply);
    return status;
}

hf_status hfi_etcd_extend_own(struct etcd_op *op, struct etcd_extension *extension)
{
    char key[ETCD_KEY_SIZE];
    hfi_etcd_claim_key(op->etcd, extension->claim, key);
    extension->result = HFI_RENEWAL_UNKNOWN;
    hf_status status = HF_OK;
    while (status == HF_OK && extension->result == HFI_RENEWAL_UNKNOWN) {
        status = attempt(op, extension, key);
        if (op->error == HFI_ETCD_LEASE_NOT_FOUND) /* another mover has finished */
            status = hfi_call_check(op->call);
    }
    return status;
}
