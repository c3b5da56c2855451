#include "store/etcd/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/etcd/reads.h"

/* Sends `message`, behind the record's fence if one is given. *inner is its response, which is of
 * this kind and lies within *reply. */
static hf_status send_fenced(struct etcd_op *op, const char *name, int64_t fence, void *message,
                             Hfi__ResponseOp__ResponseCase kind, void **reply, void **inner)
{
    hf_status status;
    if (!fence) {
        *inner = *reply = hfi_etcd_send(op, message, &status);
        return status;
    }
    char key[ETCD_KEY_SIZE];
    hfi_etcd_record_key(op->etcd, ETCD_FENCES, name, key);
    char digits[24]; /* all of one length, since etcd compares values as bytes */
    snprintf(digits, sizeof digits, "%019" PRId64, fence);
    Hfi__PutRequest raise = hfi_etcd_put(hfi_etcd_bytes(key), hfi_etcd_bytes(digits), 0);
    struct etcd_txn txn;
    hfi_etcd_txn_init(&txn);
    hfi_etcd_if_value_above(&txn, raise.key, digits);
    hfi_etcd_else(&txn, &raise);
    hfi_etcd_else(&txn, message);
    const Hfi__TxnResponse *outer = *reply = hfi_etcd_send(op, &txn.request, &status);
    if (!outer)
        return status;
    if (outer->succeeded)
        return HF_FENCED;
    *inner = hfi_etcd_response(outer, 1, kind);
    op->in_doubt = !*inner;
    return *inner ? HF_OK : HF_UNAVAILABLE;
}

static hf_status copy_record(const Hfi__RangeResponse *found, hf_record *record)
{
    if (found->n_kvs == 0)
        return HF_NOT_FOUND;
    const Hfi__KeyValue *kv = found->kvs[0];
    char *value = calloc(kv->value.len + 1, 1);
    if (!value)
        return hfi_no_memory();
    if (kv->value.len > 0)
        memcpy(value, kv->value.data, kv->value.len);
    *record = (hf_record){value, kv->value.len, kv->mod_revision};
    return HF_OK;
}

hf_status hfi_etcd_record_get(struct hfi_store *store, const char *key, int64_t fence,
                              hf_record *record, const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    char stored[ETCD_KEY_SIZE];
    Hfi__RangeRequest get =
        hfi_etcd_get(hfi_etcd_bytes(hfi_etcd_record_key(op.etcd, ETCD_RECORDS, key, stored)));
    void *reply;
    void *found = NULL;
    hf_status status = send_fenced(&op, key, fence, &get, HFI__RESPONSE_OP__RESPONSE_RESPONSE_RANGE,
                                   &reply, &found);
    if (status == HF_OK && found)
        status = copy_record(found, record);
    hfi_etcd_free(reply);
    return status;
}

static hf_status judge_write(const struct hfi_record_write *write, const Hfi__TxnResponse *written)
{
    if (!written->succeeded)
        return HF_CONFLICT;
    if (write->value)
        return HF_OK;
    const Hfi__DeleteRangeResponse *removal =
        hfi_etcd_response(written, 0, HFI__RESPONSE_OP__RESPONSE_RESPONSE_DELETE_RANGE);
    if (!removal)
        return HF_IN_DOUBT;
    return removal->deleted ? HF_OK : HF_NOT_FOUND;
}

hf_status hfi_etcd_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                                int64_t *version, const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    char stored[ETCD_KEY_SIZE];
    ProtobufCBinaryData key =
        hfi_etcd_bytes(hfi_etcd_record_key(op.etcd, ETCD_RECORDS, write->key, stored));
    Hfi__PutRequest put =
        hfi_etcd_put(key, (ProtobufCBinaryData){write->size, (uint8_t *)write->value}, 0);
    Hfi__DeleteRangeRequest removal = hfi_etcd_delete(key);
    struct etcd_txn txn;
    hfi_etcd_txn_init(&txn);
    if (write->expected != HF_VERSION_ANY)
        hfi_etcd_if_modified(&txn, key, write->expected);
    hfi_etcd_then(&txn, write->value ? (void *)&put : (void *)&removal);

    void *reply;
    void *written = NULL;
    hf_status status = send_fenced(&op, write->key, write->fence, &txn.request,
                                   HFI__RESPONSE_OP__RESPONSE_RESPONSE_TXN, &reply, &written);
    if (status == HF_OK && written) {
        status = judge_write(write, written);
        if (status == HF_OK && write->value)
            *version = ((Hfi__TxnResponse *)reply)->header->revision;
    } else if (op.in_doubt) {
        status = HF_IN_DOUBT;
    }
    hfi_etcd_free(reply);
    return status;
}

static hf_status visit_keys(struct etcd_op *op, const Hfi__RangeResponse *page, void *arg,
                            bool *done)
{
    struct hfi_name_visitor *visitor = arg;
    size_t start = strlen(op->etcd->home) + strlen(ETCD_RECORDS);
    for (size_t i = 0; i < page->n_kvs; i++) {
        ProtobufCBinaryData key = page->kvs[i]->key;
        char name[HF_NAME_MAX + 1] = "";
        if (key.len <= start || key.len - start > HF_NAME_MAX)
            continue;
        memcpy(name, key.data + start, key.len - start);
        if (!visitor->visit(visitor, name)) {
            *done = true;
            break;
        }
    }
    return HF_OK;
}

hf_status hfi_etcd_record_keys(struct hfi_store *store, const char *prefix,
                               struct hfi_name_visitor *visitor)
{
    char start[ETCD_KEY_SIZE];
    struct etcd_span span;
    hfi_etcd_span(&span,
                  hfi_etcd_record_key((struct etcd_store *)store, ETCD_RECORDS, prefix, start));
    return hfi_etcd_scan(store, &span, visit_keys, visitor);
}
