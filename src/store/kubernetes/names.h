/* The name of a lock's Lease.
 *
 * In the default namespace=, a legal object name stands for itself, as it does for client-go. Any
 * other lock is HINT-DIGEST.holdfast, where the digest covers the namespace= and the name. A legal
 * name that ends in .holdfast is mapped too, so it cannot meet one that was. */
#ifndef HOLDFAST_KUBE_NAMES_H
#define HOLDFAST_KUBE_NAMES_H

#include "store/kubernetes/kube.h"

struct kube_name {
    const char *lock;
    char object[KUBE_NAME_SIZE];
};

hf_status hfi_kube_name(const struct kube_store *kube, const char *lock, struct kube_name *name);

/* Whether the text is lower-case letters, digits and inner hyphens. */
bool hfi_kube_is_label(const char *text, size_t length);

#endif
