/* Where the API server is: from the URL, or inside a pod from the service account. */
#ifndef HOLDFAST_KUBE_ADDRESS_H
#define HOLDFAST_KUBE_ADDRESS_H

#include "store/kubernetes/kube.h"

/* Fills in the store's address and login. */
hf_status hfi_kube_locate(struct kube_store *kube, struct hfi_url *url);

#endif
