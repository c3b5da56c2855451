#include "store/kubernetes/admin.h"

#include <stdio.h>

#include "base/text.h"
#include "store/kubernetes/clocks.h"
#include "store/kubernetes/expiry.h"
#include "store/kubernetes/follow.h"
#include "store/kubernetes/leases.h"

enum { PAGE = 100, CONTINUE_MAX = 600 };

/* These looks cost no request while the watch is live. */
enum { POLL_MS = 1000 };

/* By the server's stamps, so it is 0 for a holder that only seems dead. A watch would take that for
 * a reason to look again at once, and so gets the time at which the hold is certainly over. */
static int64_t lease_left_ms(const struct kube_store *kube, const struct kube_view *view,
                             bool watched)
{
    struct kube_expiry expiry = hfi_kube_expiry(kube, view);
    hfi_time end = watched ? expiry.at : hfi_min(expiry.at, expiry.surely_stale_at);
    return hfi_max(end - hfi_now(), 0) / HFI_MS;
}

/* False if the visitor has had enough. */
static bool show(struct kube_store *kube, const struct kube_name *name,
                 const struct kube_view *view, bool watched, struct hfi_visitor *visitor)
{
    if (!hfi_kube_is_live(kube, view))
        return true;
    const struct kube_lease *lease = view->lease;
    char host[HF_NAME_MAX + 1];
    snprintf(host, sizeof host, "%.*s", lease->token ? (int)lease->host_length : HF_NAME_MAX,
             lease->identity);
    int64_t held_ms = hfi_max(hfi_kube_server_ms(kube) - lease->acquired_ms, 0);
    hf_claim_info claim = {.id = lease->token ? lease->claim_id : lease->identity,
                           .mode = HF_EXCLUSIVE,
                           .held = 1,
                           .revoked = lease->revoked,
                           .token = lease->token,
                           .held_ms = lease->acquired_ms < 0 ? -1 : held_ms,
                           .lease_left_ms = lease_left_ms(kube, view, watched),
                           .host = host,
                           .pid = hfi_kube_number(lease->holder, "pid"),
                           .label = lease->token ? hfi_kube_text(lease->holder, "label")
                                                 : "not holdfast",
                           .user = hfi_kube_text(lease->holder, "user"),
                           .permits = 1};
    return visitor->visit(visitor, name->lock, &claim, 1);
}

hf_status hfi_kube_inspect(struct hfi_store *store, const char *lock, struct hfi_visitor *visitor,
                           const struct hfi_call *call)
{
    struct kube_store *kube = hfi_kube_of(store);
    struct kube_name name;
    KUBE_VIEW view = {0};
    hf_status status = hfi_kube_name(kube, lock, &name);
    if (status == HF_OK)
        status = hfi_kube_get(kube, &name, &view, call);
    if (status == HF_OK)
        show(kube, &name, &view, false, visitor);
    return status;
}

hf_status hfi_kube_inspect_many(struct hfi_store *store, const char *const *locks, size_t count,
                                bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
                                const struct hfi_call *call)
{
    (void)with_waiters;
    struct kube_store *kube = hfi_kube_of(store);
    *poll_ms = POLL_MS;
    for (size_t i = 0; i < count; i++) {
        struct kube_name name;
        KUBE_VIEW view = {0};
        hf_status status = hfi_kube_name(kube, locks[i], &name);
        if (status == HF_OK)
            status = hfi_kube_follow(kube, &name, KUBE_WATCHED);
        /* Each name has its own time, as each may need a request. */
        struct hfi_call own = i == 0 ? *call : hfi_store_call(store);
        if (status == HF_OK)
            status = hfi_kube_look(kube, &name, &view, &own);
        if (status != HF_OK)
            return status;
        if (!show(kube, &name, &view, true, visitor))
            break;
    }
    return HF_OK;
}

/* The Leases by which nodes and API servers say that they are alive. */
static bool is_heartbeat(const json_t *json)
{
    const json_t *metadata = json_object_get(json, "metadata");
    const json_t *owner = json_array_get(json_object_get(metadata, "ownerReferences"), 0);
    return strcmp(hfi_kube_text(owner, "kind"), "Node") == 0 ||
           json_object_get(json_object_get(metadata, "labels"), "apiserver.kubernetes.io/identity");
}

struct listing {
    struct kube_store *kube;
    const char *prefix;
    struct hfi_visitor *visitor;
    bool ended;
    char next[3 * CONTINUE_MAX + 1]; /* the server's mark for the next page, or empty */
};

static hf_status list_lease(struct listing *listing, struct kube_lease *lease)
{
    struct kube_store *kube = listing->kube;
    const char *annotated = hfi_kube_annotation(lease->json, KUBE_NAME);
    const char *lock = *annotated ? annotated : lease->object;
    if (!hfi_kube_has_holder(lease) || (!lease->token && is_heartbeat(lease->json)) ||
        hfi_check_name("name", lock) != HF_OK ||
        strncmp(lock, listing->prefix, strlen(listing->prefix)) != 0)
        return HF_OK;
    /* Otherwise it belongs to another namespace=. */
    struct kube_name name;
    hf_status status = hfi_kube_name(kube, lock, &name);
    if (status != HF_OK || strcmp(name.object, lease->object) != 0)
        return status;
    pthread_mutex_lock(&kube->mutex);
    KUBE_VIEW view = hfi_kube_view_of(hfi_kube_find(kube, name.object), lease);
    pthread_mutex_unlock(&kube->mutex);
    listing->ended = !show(kube, &name, &view, false, listing->visitor);
    return HF_OK;
}

static void release_json(json_t **json)
{
    json_decref(*json);
}

static hf_status list_page(struct listing *listing)
{
    struct kube_request request;
    hfi_kube_address_request(listing->kube, &request, "list", NULL);
    hfi_kube_add_query(&request, "limit=%d", PAGE);
    if (*listing->next)
        hfi_kube_add_query(&request, "continue=%s", listing->next);
    struct hfi_call call = hfi_store_call(&listing->kube->base);
    HFI_CLEANUP(release_json) json_t *page = NULL;
    hf_status status = hfi_kube_ask(listing->kube, &request, &page, &call);
    if (status == HF_UNAVAILABLE && hfi_call_check(&call) == HF_OK) /* on another connection */
        status = hfi_kube_ask(listing->kube, &request, &page, &call);
    if (status == HF_LOST || status == HF_NOT_FOUND || status == HF_CONFLICT)
        return hfi_fail_in(HF_UNAVAILABLE, "cannot go on with the listing");
    if (status != HF_OK)
        return status;

    const char *next = hfi_kube_text(json_object_get(page, "metadata"), "continue");
    if (strcmp(hfi_kube_text(page, "kind"), "LeaseList") != 0 || strlen(next) > CONTINUE_MAX)
        return hfi_fail(HF_UNAVAILABLE, "the reply is not a list of Leases");
    hfi_percent_encode(listing->next, next);
    const json_t *items = json_object_get(page, "items");
    for (size_t i = 0; i < json_array_size(items) && status == HF_OK && !listing->ended; i++) {
        KUBE_VIEW item = {0};
        status = hfi_kube_lease_read(json_array_get(items, i), &item.lease);
        if (status == HF_OK)
            status = list_lease(listing, item.lease);
    }
    return status;
}

hf_status hfi_kube_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor)
{
    struct listing listing = {hfi_kube_of(store), prefix, visitor, .ended = false};
    hf_status status;
    do
        status = list_page(&listing);
    while (status == HF_OK && !listing.ended && *listing.next);
    return status;
}
