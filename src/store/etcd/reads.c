#include "store/etcd/reads.h"

#include <stdlib.h>

enum { TXN_OPS = 128 /* etcd's default --max-txn-ops */, PAGE_KEYS = 1024 };

hf_status hfi_etcd_reads_init(struct etcd_reads *reads, size_t count)
{
    *reads =
        (struct etcd_reads){.count = count,
                            .reads = calloc(count + 1, sizeof *reads->reads),
                            .ops = (Hfi__RequestOp **)calloc(count + 1, sizeof(Hfi__RequestOp *))};
    return reads->reads && reads->ops ? HF_OK : hfi_no_memory();
}

void hfi_etcd_reads_free(struct etcd_reads *reads)
{
    hfi_etcd_free_requests(reads->requests, reads->request_count);
    free(reads->reads);
    free((void *)reads->ops);
}

static hf_status make_requests(struct etcd_reads *reads, size_t count)
{
    hfi_etcd_free_requests(reads->requests, reads->request_count);
    reads->request_count = count;
    reads->requests = calloc(count, sizeof *reads->requests);
    return reads->requests ? HF_OK : hfi_no_memory();
}

static hf_status send_singly(struct etcd_op *op, struct etcd_reads *reads,
                             struct etcd_lease *leases, size_t lease_count)
{
    hf_status status = make_requests(reads, reads->count);
    if (status != HF_OK)
        return status;
    for (size_t i = 0; i < reads->count; i++)
        reads->requests[i].message = &reads->reads[i].request;
    status = hfi_etcd_send_renewing(op, reads->requests, reads->count, leases, lease_count);
    for (size_t i = 0; i < reads->count; i++)
        reads->reads[i].reply = reads->requests[i].reply;
    return status;
}

static hf_status send_together(struct etcd_op *op, struct etcd_reads *reads,
                               struct etcd_lease *leases, size_t lease_count)
{
    size_t count = (reads->count + TXN_OPS - 1) / TXN_OPS;
    Hfi__TxnRequest *txns = calloc(count, sizeof *txns);
    hf_status status = txns ? make_requests(reads, count) : hfi_no_memory();
    for (size_t i = 0; i < reads->count && status == HF_OK; i++) {
        Hfi__TxnRequest *txn = &txns[i / TXN_OPS];
        if (i % TXN_OPS == 0) {
            hfi__txn_request__init(txn);
            txn->success = &reads->ops[i];
            reads->requests[i / TXN_OPS].message = txn;
        }
        Hfi__RequestOp *step = txn->success[txn->n_success++] = &reads->reads[i].op;
        hfi__request_op__init(step);
        step->request_case = HFI__REQUEST_OP__REQUEST_REQUEST_RANGE;
        step->request_range = &reads->reads[i].request;
    }
    if (status == HF_OK)
        status = hfi_etcd_send_renewing(op, reads->requests, count, leases, lease_count);
    for (size_t i = 0; i < reads->count && status == HF_OK; i++) {
        reads->reads[i].reply = hfi_etcd_response(reads->requests[i / TXN_OPS].reply, i % TXN_OPS,
                                                  HFI__RESPONSE_OP__RESPONSE_RESPONSE_RANGE);
        if (!reads->reads[i].reply)
            status = HF_UNAVAILABLE;
    }
    free(txns);
    return status;
}

hf_status hfi_etcd_reads_send(struct etcd_op *op, struct etcd_reads *reads,
                              struct etcd_lease *leases, size_t lease_count)
{
    if (reads->count == 0)
        return HF_OK;
    if (reads->count > 1) {
        op->error = HFI_ETCD_NO_ERROR;
        hf_status status = send_together(op, reads, leases, lease_count);
        /* A full server may refuse even a transaction that only reads, and any may have a lower
         * limit on their size. */
        if (op->error != HFI_ETCD_NO_SPACE && op->error != HFI_ETCD_TOO_LARGE)
            return status;
    }
    return send_singly(op, reads, leases, lease_count);
}

hf_status hfi_etcd_scan(struct hfi_store *store, const struct etcd_span *span, etcd_page_fn visit,
                        void *arg)
{
    Hfi__RangeRequest request = hfi_etcd_get_span(span);
    request.keys_only = true;
    request.limit = PAGE_KEYS;
    uint8_t *next = NULL;
    hf_status status = HF_OK;
    for (bool done = false; status == HF_OK && !done;) {
        struct hfi_call call = hfi_store_call(store);
        struct etcd_op op = hfi_etcd_op(store, &call);
        Hfi__RangeResponse *page = hfi_etcd_send(&op, &request, &status);
        if (!page)
            break;
        done = !page->more || page->n_kvs == 0;
        status = visit(&op, page, arg, &done);
        if (status == HF_OK && !done) {
            /* The least key after the last is that key and a NUL. */
            ProtobufCBinaryData last = page->kvs[page->n_kvs - 1]->key;
            free(next);
            next = calloc(last.len + 1, 1);
            if (!next)
                status = hfi_no_memory();
            else if (last.len)
                memcpy(next, last.data, last.len);
            request.key = (ProtobufCBinaryData){last.len + 1, next};
        }
        hfi_etcd_free(page);
    }
    free(next);
    return status;
}
