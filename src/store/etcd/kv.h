/* Building and sending etcd's requests for keys. A request borrows the text that it is given. */
#ifndef HOLDFAST_ETCD_KV_H
#define HOLDFAST_ETCD_KV_H

#include "store/etcd/keys.h"

static inline ProtobufCBinaryData hfi_etcd_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

Hfi__RangeRequest hfi_etcd_get(ProtobufCBinaryData key);
Hfi__RangeRequest hfi_etcd_get_span(const struct etcd_span *span);
Hfi__PutRequest hfi_etcd_put(ProtobufCBinaryData key, ProtobufCBinaryData value, int64_t lease);
Hfi__DeleteRangeRequest hfi_etcd_delete(ProtobufCBinaryData key);

/* A small transaction. It points into itself, so it must not be copied. */
struct etcd_txn {
    Hfi__TxnRequest request;
    Hfi__Compare compares[2];
    Hfi__Compare *compare_list[2];
    struct etcd_branch {
        Hfi__RequestOp ops[2];
        Hfi__RequestOp *list[2];
    } success, failure;
};

void hfi_etcd_txn_init(struct etcd_txn *txn);

/* Each adds a condition. A key that is absent has 0 for its revisions and its lease. */
void hfi_etcd_if_created(struct etcd_txn *txn, ProtobufCBinaryData key, int64_t revision);
void hfi_etcd_if_modified(struct etcd_txn *txn, ProtobufCBinaryData key, int64_t revision);
void hfi_etcd_if_lease_below(struct etcd_txn *txn, ProtobufCBinaryData key, int64_t lease);
/* False for a key that is absent. */
void hfi_etcd_if_value_above(struct etcd_txn *txn, ProtobufCBinaryData key, const char *value);
/* No key of the span was created after this revision; with 0, the span is empty. */
void hfi_etcd_if_none_after(struct etcd_txn *txn, const struct etcd_span *span, int64_t revision);

/* Each adds a Range, a Put, a DeleteRange or a Txn. */
void hfi_etcd_then(struct etcd_txn *txn, void *message);
void hfi_etcd_else(struct etcd_txn *txn, void *message);

/* The response at `index` if it is of this kind, and otherwise NULL, with a message. */
void *hfi_etcd_response(const Hfi__TxnResponse *reply, size_t index,
                        Hfi__ResponseOp__ResponseCase kind);

static inline bool hfi_etcd_may_yet_arrive(const struct hfi_etcd_request *request)
{
    return request->in_doubt && request->error != HFI_ETCD_NO_SPACE;
}

/* Returns a request's status, and notes its failure in `op` and in the thread's message. */
hf_status hfi_etcd_note(struct etcd_op *op, const struct hfi_etcd_request *request);

/* Sends one request. The caller frees the reply, which is NULL after a failure. */
void *hfi_etcd_send(struct etcd_op *op, const void *message, hf_status *status);

/* Sends a transaction, and says only whether its conditions held. */
hf_status hfi_etcd_commit(struct etcd_op *op, const struct etcd_txn *txn, bool *succeeded);

/* Frees the replies, and the array, which may be NULL. */
void hfi_etcd_free_requests(struct hfi_etcd_request *requests, size_t count);

#endif
