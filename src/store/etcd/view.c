#include "store/etcd/view.h"

#include <stdlib.h>

hf_status hfi_etcd_view_read(struct etcd_op *op, const char *name, struct etcd_lease *lease,
                             struct etcd_view *view)
{
    hfi_etcd_view_clear(view);
    struct etcd_span span;
    hfi_etcd_lock_span(op->etcd, name, &span);
    Hfi__RangeRequest get = hfi_etcd_get_span(&span);
    struct hfi_etcd_request request = {.message = &get};
    hf_status status = hfi_etcd_send_renewing(op, &request, 1, lease, lease ? 1 : 0);
    if (status != HF_OK)
        return status;
    const Hfi__RangeResponse *reply = view->reply = request.reply;
    view->revision = reply->header->revision;
    return hfi_etcd_queue_parse(&view->queue, reply);
}

void hfi_etcd_view_clear(struct etcd_view *view)
{
    hfi_etcd_free(view->reply);
    free(view->queue.entries);
    *view = (struct etcd_view){0};
}
