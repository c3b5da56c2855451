/* One version of a Lease, which never changes once it is read.
 *
 * holdfast's holderIdentity is HOST_CLAIM_TOKEN, so the spec alone says whose hold it is. The rest
 * is in annotations, which client-go carries along when it takes over. Each therefore says which
 * hold or record it is about, and is ignored beside any other. */
#ifndef HOLDFAST_KUBE_LEASE_H
#define HOLDFAST_KUBE_LEASE_H

#include "store/kubernetes/api.h"

#define KUBE_PREFIX "holdfast/"
#define KUBE_NAME KUBE_PREFIX "name"     /* the lock, if the Lease is not called that */
#define KUBE_HOLDER KUBE_PREFIX "holder" /* {token, uid, user, pid, label, lease_ms, revoked} */
#define KUBE_SEEN KUBE_PREFIX "seen"     /* {record, ms, clocks}: see expiry.h */
#define KUBE_NAMESPACE KUBE_PREFIX "namespace" /* with KUBE_NAME, its namespace= */

/* The label of a Lease that holdfast made, and may delete. */
#define KUBE_MADE_BY "app.kubernetes.io/managed-by"
#define KUBE_MAKER "holdfast"

/* The tokens of one grant, for the waiters of a client that pass it along. */
enum { KUBE_TOKENS = 100 };

struct kube_lease {
    atomic_uint refs;
    json_t *json;
    const char *object, *uid;
    bool deleted; /* and here only until its finalizers have run */
    int64_t version;
    uint64_t record; /* see hfi_kube_record_of() */

    const char *identity; /* empty if it is free */
    int64_t duration_ms;
    int64_t acquired_ms, renewed_ms; /* as the holder wrote them, or -1 */
    int64_t written_ms;              /* the server's own stamp on the latest renewal, or -1 */
    json_t *seen;                    /* NULL if there is none for this record */

    /* Zero unless the holder is holdfast. */
    char claim_id[HFI_CLAIM_ID_LENGTH + 1];
    int64_t token;
    size_t host_length; /* at the start of `identity` */
    json_t *holder;     /* NULL if the annotation was removed */
    bool revoked;
};

/* Takes a reference of its own to `json`. */
hf_status hfi_kube_lease_read(json_t *json, struct kube_lease **lease);

/* Both allow NULL. */
struct kube_lease *hfi_kube_lease_ref(struct kube_lease *lease);
void hfi_kube_lease_unref(struct kube_lease *lease);

/* A digest of all that a renewal or a new holder changes, and that a label or annotation does not.
 */
uint64_t hfi_kube_record_of(const json_t *json);

/* An annotation's text, or "". */
const char *hfi_kube_annotation(const json_t *json, const char *key);

/* Whether holdfast made it, and nobody has since put anything of their own on it. */
bool hfi_kube_is_disposable(const struct kube_lease *lease);

static inline bool hfi_kube_has_holder(const struct kube_lease *lease)
{
    return lease && *lease->identity;
}

static inline bool hfi_kube_is_held_by(const struct kube_lease *lease, const char *claim_id)
{
    return lease && strcmp(lease->claim_id, claim_id) == 0;
}

#endif
