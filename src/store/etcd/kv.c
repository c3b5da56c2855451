#include "store/etcd/kv.h"

#include <stdlib.h>

Hfi__RangeRequest hfi_etcd_get(ProtobufCBinaryData key)
{
    Hfi__RangeRequest request = HFI__RANGE_REQUEST__INIT;
    request.key = key;
    return request;
}

Hfi__RangeRequest hfi_etcd_get_span(const struct etcd_span *span)
{
    Hfi__RangeRequest request = hfi_etcd_get(hfi_etcd_bytes(span->start));
    request.range_end = hfi_etcd_bytes(span->end);
    if (request.key.len == 0) /* etcd writes "every key" as from one NUL to another */
        request.key.len = request.range_end.len = 1;
    return request;
}

Hfi__PutRequest hfi_etcd_put(ProtobufCBinaryData key, ProtobufCBinaryData value, int64_t lease)
{
    Hfi__PutRequest request = HFI__PUT_REQUEST__INIT;
    request.key = key;
    request.value = value;
    request.lease = lease;
    return request;
}

Hfi__DeleteRangeRequest hfi_etcd_delete(ProtobufCBinaryData key)
{
    Hfi__DeleteRangeRequest request = HFI__DELETE_RANGE_REQUEST__INIT;
    request.key = key;
    return request;
}

void hfi_etcd_txn_init(struct etcd_txn *txn)
{
    hfi__txn_request__init(&txn->request);
    txn->request.compare = txn->compare_list;
    txn->request.success = txn->success.list;
    txn->request.failure = txn->failure.list;
}

static Hfi__Compare *add_compare(struct etcd_txn *txn, ProtobufCBinaryData key,
                                 Hfi__Compare__Target target, Hfi__Compare__Result result)
{
    static const Hfi__Compare__TargetUnionCase cases[] = {
        [HFI__COMPARE__TARGET__CREATE] = HFI__COMPARE__TARGET_UNION_CREATE_REVISION,
        [HFI__COMPARE__TARGET__MOD] = HFI__COMPARE__TARGET_UNION_MOD_REVISION,
        [HFI__COMPARE__TARGET__VALUE] = HFI__COMPARE__TARGET_UNION_VALUE,
        [HFI__COMPARE__TARGET__LEASE] = HFI__COMPARE__TARGET_UNION_LEASE};
    size_t index = txn->request.n_compare++;
    Hfi__Compare *compare = txn->compare_list[index] = &txn->compares[index];
    hfi__compare__init(compare);
    compare->key = key;
    compare->target = target;
    compare->target_union_case = cases[target];
    compare->result = result;
    return compare;
}

void hfi_etcd_if_created(struct etcd_txn *txn, ProtobufCBinaryData key, int64_t revision)
{
    add_compare(txn, key, HFI__COMPARE__TARGET__CREATE, HFI__COMPARE__RESULT__EQUAL)
        ->create_revision = revision;
}

void hfi_etcd_if_modified(struct etcd_txn *txn, ProtobufCBinaryData key, int64_t revision)
{
    add_compare(txn, key, HFI__COMPARE__TARGET__MOD, HFI__COMPARE__RESULT__EQUAL)->mod_revision =
        revision;
}

void hfi_etcd_if_lease_below(struct etcd_txn *txn, ProtobufCBinaryData key, int64_t lease)
{
    add_compare(txn, key, HFI__COMPARE__TARGET__LEASE, HFI__COMPARE__RESULT__LESS)->lease = lease;
}

void hfi_etcd_if_value_above(struct etcd_txn *txn, ProtobufCBinaryData key, const char *value)
{
    add_compare(txn, key, HFI__COMPARE__TARGET__VALUE, HFI__COMPARE__RESULT__GREATER)->value =
        hfi_etcd_bytes(value);
}

void hfi_etcd_if_none_after(struct etcd_txn *txn, const struct etcd_span *span, int64_t revision)
{
    Hfi__Compare *compare = add_compare(txn, hfi_etcd_bytes(span->start),
                                        HFI__COMPARE__TARGET__CREATE, HFI__COMPARE__RESULT__LESS);
    compare->range_end = hfi_etcd_bytes(span->end);
    compare->create_revision = revision + 1;
}

static void add_op(struct etcd_branch *branch, size_t *count, void *message)
{
    Hfi__RequestOp *op = branch->list[*count] = &branch->ops[*count];
    ++*count;
    hfi__request_op__init(op);
    const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)message)->descriptor;
    if (type == &hfi__range_request__descriptor) {
        op->request_case = HFI__REQUEST_OP__REQUEST_REQUEST_RANGE;
        op->request_range = message;
    } else if (type == &hfi__put_request__descriptor) {
        op->request_case = HFI__REQUEST_OP__REQUEST_REQUEST_PUT;
        op->request_put = message;
    } else if (type == &hfi__delete_range_request__descriptor) {
        op->request_case = HFI__REQUEST_OP__REQUEST_REQUEST_DELETE_RANGE;
        op->request_delete_range = message;
    } else {
        op->request_case = HFI__REQUEST_OP__REQUEST_REQUEST_TXN;
        op->request_txn = message;
    }
}

void hfi_etcd_then(struct etcd_txn *txn, void *message)
{
    add_op(&txn->success, &txn->request.n_success, message);
}

void hfi_etcd_else(struct etcd_txn *txn, void *message)
{
    add_op(&txn->failure, &txn->request.n_failure, message);
}

void *hfi_etcd_response(const Hfi__TxnResponse *reply, size_t index,
                        Hfi__ResponseOp__ResponseCase kind)
{
    if (index < reply->n_responses && reply->responses[index]->response_case == kind)
        return reply->responses[index]->response_range; /* a union of pointers to messages */
    hfi_set_error("the server's reply does not fit the transaction");
    return NULL;
}

hf_status hfi_etcd_note(struct etcd_op *op, const struct hfi_etcd_request *request)
{
    op->error = request->error;
    op->in_doubt = request->in_doubt;
    hf_status status = hfi_etcd_outcome(request);
    /* To the core those two would speak of the lock or the record, and not of a lease. */
    return status == HF_NOT_FOUND || status == HF_CONFLICT ? HF_UNAVAILABLE : status;
}

void *hfi_etcd_send(struct etcd_op *op, const void *message, hf_status *status)
{
    struct hfi_etcd_request request = {.message = message};
    hfi_etcd_call(op->etcd->wire, &request, op->call);
    *status = hfi_etcd_note(op, &request);
    return request.reply;
}

hf_status hfi_etcd_commit(struct etcd_op *op, const struct etcd_txn *txn, bool *succeeded)
{
    hf_status status;
    Hfi__TxnResponse *reply = hfi_etcd_send(op, &txn->request, &status);
    *succeeded = reply && reply->succeeded;
    hfi_etcd_free(reply);
    return status;
}

void hfi_etcd_free_requests(struct hfi_etcd_request *requests, size_t count)
{
    for (size_t i = 0; requests && i < count; i++)
        hfi_etcd_free(requests[i].reply);
    free(requests);
}
