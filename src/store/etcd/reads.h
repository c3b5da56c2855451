/* Reading many keys or spans in one round trip. */
#ifndef HOLDFAST_ETCD_READS_H
#define HOLDFAST_ETCD_READS_H

#include "store/etcd/leases.h"

struct etcd_reads {
    size_t count;
    struct etcd_read {
        Hfi__RangeRequest request; /* the caller sets this */
        const Hfi__RangeResponse *reply;
        Hfi__RequestOp op;
    } * reads;
    Hfi__RequestOp **ops;
    struct hfi_etcd_request *requests;
    size_t request_count;
};

/* Free it whatever the result. */
hf_status hfi_etcd_reads_init(struct etcd_reads *reads, size_t count);
void hfi_etcd_reads_free(struct etcd_reads *reads);

/* Gives every read its reply, or fails. The leases are as in hfi_etcd_send_renewing(). */
hf_status hfi_etcd_reads_send(struct etcd_op *op, struct etcd_reads *reads,
                              struct etcd_lease *leases, size_t lease_count);

/* Gives `visit` the keys of a span without their values, a page at a time and each page with its
 * own call, until it fails or sets *done. */
typedef hf_status (*etcd_page_fn)(struct etcd_op *op, const Hfi__RangeResponse *page, void *arg,
                                  bool *done);
hf_status hfi_etcd_scan(struct hfi_store *store, const struct etcd_span *span, etcd_page_fn visit,
                        void *arg);

#endif
