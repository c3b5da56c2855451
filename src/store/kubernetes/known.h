/* What this client knows of each Lease that it uses: the latest version, and since when the record
 * has stood still. Replies and the watch's events both feed it. */
#ifndef HOLDFAST_KUBE_KNOWN_H
#define HOLDFAST_KUBE_KNOWN_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "store/kubernetes/lease.h"
#include "store/kubernetes/names.h"

/* A caller's own copy, for it to clear. */
struct kube_view {
    struct kube_lease *lease; /* NULL if there is no such Lease */
    hfi_time since;           /* the record was already there at this time */
    hfi_time read_at;         /* and this very version at this one */
    bool from_memory;         /* see hfi_kube_look() */
};

void hfi_kube_view_clear(struct kube_view *view);

#define KUBE_VIEW HFI_CLEANUP(hfi_kube_view_clear) struct kube_view

struct kube_known {
    UT_hash_handle hh;
    const char *lock;
    struct kube_view view;
    int64_t version;   /* of the latest news, even if that was a deletion */
    uint64_t changes;  /* counts the news */
    hfi_time heard;    /* when the latest came */
    uint64_t epoch;    /* the stream's, if that has followed the Lease since it was read; or 0 */
    uint64_t warned;   /* the record whose holder was said to seem dead */
    unsigned requests; /* those under way */
    bool watched;
    hfi_time awaited_until;
    char object[];
};

/* All of these need the store's mutex. */

struct kube_known *hfi_kube_find(struct kube_store *kube, const char *object);

/* Adds it if need be. NULL if memory ran out. */
struct kube_known *hfi_kube_know(struct kube_store *kube, const struct kube_name *name);

/* Takes a version of the Lease, or with NULL its absence, as the latest. */
void hfi_kube_learn(struct kube_known *known, struct kube_lease *lease);

/* A view of a version that has been read just now, which may not be the latest. */
struct kube_view hfi_kube_view_of(const struct kube_known *known, struct kube_lease *lease);

static inline bool hfi_kube_is_followed(const struct kube_known *known)
{
    return known->watched || hfi_now() < known->awaited_until;
}

/* Drops it if it is of no more use. */
void hfi_kube_tidy_known(struct kube_store *kube, struct kube_known *known);

void hfi_kube_forget_all(struct kube_store *kube);

#endif
