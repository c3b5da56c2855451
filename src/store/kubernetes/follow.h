/* Following Leases by watch, so that waiters and watchers need not ask.
 *
 * A client has one watch, on one connection and thread. It names the Lease while only one is
 * followed, and otherwise covers the namespace. A Lease is read once after the watch has begun, and
 * is then known from its events, until the watch may have missed one. */
#ifndef HOLDFAST_KUBE_FOLLOW_H
#define HOLDFAST_KUBE_FOLLOW_H

#include "store/kubernetes/known.h"

enum kube_interest {
    KUBE_AWAITED, /* it lapses unless it is repeated */
    KUBE_WATCHED  /* until hfi_kube_unwatch() */
};

/* Has the core told of the Lease's changes. HF_DENIED while the server refuses the watch. */
hf_status hfi_kube_follow(struct kube_store *kube, const struct kube_name *name,
                          enum kube_interest interest);

void hfi_kube_unwatch(struct hfi_store *store, const char *lock);

/* As hfi_kube_get(), but without a request if the watch vouches for what is known. */
hf_status hfi_kube_look(struct kube_store *kube, const struct kube_name *name,
                        struct kube_view *view, const struct hfi_call *call);

void hfi_kube_stop_following(struct kube_store *kube);

#endif
