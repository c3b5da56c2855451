#include "store/kubernetes/known.h"

#include <stdlib.h>

/* How long an expired record is remembered, for a program that tries the lock now and then. */
enum { MEMORY_MS = 600000, LEAST_SWEEP = 64 };

void hfi_kube_view_clear(struct kube_view *view)
{
    hfi_kube_lease_unref(view->lease);
    *view = (struct kube_view){0};
}

struct kube_known *hfi_kube_find(struct kube_store *kube, const char *object)
{
    struct kube_known *known;
    HASH_FIND_STR(kube->known, object, known);
    return known;
}

static void forget(struct kube_store *kube, struct kube_known *known)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's links */
    HASH_DEL(kube->known, known);
    hfi_kube_view_clear(&known->view);
    free(known);
}

void hfi_kube_tidy_known(struct kube_store *kube, struct kube_known *known)
{
    const struct kube_lease *lease = known->view.lease;
    bool worth_keeping = hfi_kube_has_holder(lease) &&
                         hfi_now() < hfi_after(known->heard, lease->duration_ms + MEMORY_MS);
    if (!worth_keeping && known->requests == 0 && !hfi_kube_is_followed(known))
        forget(kube, known);
}

static void sweep(struct kube_store *kube)
{
    for (struct kube_known *known = kube->known, *next; known; known = next) {
        next = known->hh.next;
        hfi_kube_tidy_known(kube, known);
    }
    kube->sweep_at = 2 * (size_t)HASH_COUNT(kube->known) + LEAST_SWEEP;
}

struct kube_known *hfi_kube_know(struct kube_store *kube, const struct kube_name *name)
{
    struct kube_known *known = hfi_kube_find(kube, name->object);
    if (known)
        return known;
    if (HASH_COUNT(kube->known) >= kube->sweep_at)
        sweep(kube);
    size_t length = strlen(name->object);
    known = calloc(1, sizeof *known + length + strlen(name->lock) + 2);
    if (!known)
        return NULL;
    char *lock = stpcpy(known->object, name->object) + 1;
    stpcpy(lock, name->lock);
    known->lock = lock;
    HASH_ADD_KEYPTR(hh, kube->known, known->object, length, known);
    if (known->hh.tbl)
        return known;
    free(known);
    return NULL;
}

struct kube_view hfi_kube_view_of(const struct kube_known *known, struct kube_lease *lease)
{
    const struct kube_lease *before = known ? known->view.lease : NULL;
    hfi_time now = hfi_now();
    struct kube_view view = {hfi_kube_lease_ref(lease), now, .read_at = now};
    /* A backup that is applied brings an old record back, but the server stamps it anew. */
    if (lease && before && lease->record == before->record &&
        lease->written_ms == before->written_ms) {
        view.since = known->view.since;
        view.read_at = lease->version == before->version ? known->view.read_at : now;
    }
    return view;
}

void hfi_kube_learn(struct kube_known *known, struct kube_lease *lease)
{
    struct kube_view view = hfi_kube_view_of(known, lease);
    hfi_kube_view_clear(&known->view);
    known->view = view;
    if (lease)
        known->version = lease->version;
    known->changes++;
    known->heard = hfi_now();
}

void hfi_kube_forget_all(struct kube_store *kube)
{
    for (struct kube_known *known = kube->known, *next; known; known = next) {
        next = known->hh.next;
        forget(kube, known);
    }
}
