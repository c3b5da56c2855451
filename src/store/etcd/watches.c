#include "store/etcd/watches.h"

#include <stdlib.h>
#include <utlist.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { LINGER_MS = 1000, REMEMBERED = 16 };

/* The first byte of a watch's range. */
enum { OF_SPAN = 1, WITH_PUTS = 2 };

struct etcd_waiter {
    UT_hash_handle hh;
    struct etcd_waiter *prev, *next; /* on its watch */
    struct etcd_watch *watch;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    int64_t token;
    int64_t revision; /* at which it read the queue */
    struct etcd_blockers blockers;
};

struct etcd_watch {
    UT_hash_handle id_hh, range_hh;
    int64_t id;
    bool live;     /* the server has created it */
    int64_t since; /* every change after this revision is in `changes`, or is yet to come */
    struct etcd_change changes[REMEMBERED];
    size_t change_count; /* of all time; they go round */
    struct etcd_waiter *waiters;
    char *followed; /* the name for hfi_changed(), or NULL */
    hfi_time last_used;
    size_t range_size;
    uint8_t range[]; /* the flags, and then the key, or the span's start */
};

static void send_create(struct etcd_watches *watches, const struct etcd_watch *watch)
{
    if (!watches->stream)
        return;
    Hfi__WatchCreateRequest create = HFI__WATCH_CREATE_REQUEST__INIT;
    create.watch_id = watch->id;
    create.key = (ProtobufCBinaryData){watch->range_size - 1, (uint8_t *)watch->range + 1};
    struct etcd_span span;
    if (watch->range[0] & OF_SPAN) {
        hfi_etcd_span(&span, (const char *)create.key.data);
        create.range_end = hfi_etcd_bytes(span.end);
    }
    Hfi__WatchCreateRequest__Filter filter = HFI__WATCH_CREATE_REQUEST__FILTER__NOPUT;
    create.filters = &filter;
    create.n_filters = watch->range[0] & WITH_PUTS ? 0 : 1;
    Hfi__WatchRequest request = HFI__WATCH_REQUEST__INIT;
    request.request_union_case = HFI__WATCH_REQUEST__REQUEST_UNION_CREATE_REQUEST;
    request.create_request = &create;
    hfi_etcd_stream_send(watches->stream, &request);
}

static void send_cancel(struct etcd_watches *watches, const struct etcd_watch *watch)
{
    if (!watches->stream)
        return;
    Hfi__WatchCancelRequest cancel = HFI__WATCH_CANCEL_REQUEST__INIT;
    cancel.watch_id = watch->id;
    Hfi__WatchRequest request = HFI__WATCH_REQUEST__INIT;
    request.request_union_case = HFI__WATCH_REQUEST__REQUEST_UNION_CANCEL_REQUEST;
    request.cancel_request = &cancel;
    hfi_etcd_stream_send(watches->stream, &request);
}

static struct etcd_watch *add_watch(struct etcd_watches *watches, const uint8_t *range, size_t size)
{
    struct etcd_watch *watch = calloc(1, sizeof *watch + size + 1);
    if (!watch)
        return NULL;
    watch->id = ++watches->last_id;
    watch->range_size = size;
    memcpy(watch->range, range, size);
    HASH_ADD(id_hh, watches->by_id, id, sizeof watch->id, watch);
    if (watch->id_hh.tbl) {
        HASH_ADD_KEYPTR(range_hh, watches->by_range, watch->range, size, watch);
        if (watch->range_hh.tbl) {
            send_create(watches, watch);
            return watch;
        }
        HASH_DELETE(id_hh, watches->by_id, watch);
    }
    free(watch);
    return NULL;
}

/* The watch of one key, or if that is NULL or too long, of all the name's claims. */
static struct etcd_watch *find_watch(struct etcd_watches *watches, const char *name,
                                     const Hfi__KeyValue *kv, bool with_puts, bool add)
{
    struct etcd_span span;
    hfi_etcd_lock_span(watches->etcd, name, &span);
    bool of_span = !kv || kv->key.len == 0 || kv->key.len >= ETCD_KEY_SIZE;
    ProtobufCBinaryData key = of_span ? hfi_etcd_bytes(span.start) : kv->key;
    uint8_t range[ETCD_KEY_SIZE];
    range[0] = (of_span ? OF_SPAN : 0) | (with_puts ? WITH_PUTS : 0);
    memcpy(range + 1, key.data, key.len);
    struct etcd_watch *watch;
    HASH_FIND(range_hh, watches->by_range, range, key.len + 1, watch);
    if (!watch && add)
        watch = add_watch(watches, range, key.len + 1);
    if (watch)
        watch->last_used = hfi_now();
    return watch;
}

static struct etcd_waiter *find_waiter(struct etcd_watches *watches, const char *id)
{
    struct etcd_waiter *waiter;
    HASH_FIND(hh, watches->waiters, id, HFI_CLAIM_ID_LENGTH, waiter);
    return waiter;
}

static void drop_waiter(struct etcd_watches *watches, struct etcd_waiter *waiter)
{
    waiter->watch->last_used = hfi_now();
    DL_DELETE(waiter->watch->waiters, waiter);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has it */
    HASH_DEL(watches->waiters, waiter);
    free(waiter);
}

static void drop_watch(struct etcd_watches *watches, struct etcd_watch *watch)
{
    while (watch->waiters)
        drop_waiter(watches, watch->waiters); /* NOLINT(clang-analyzer-unix.Malloc): it moves on */
    HASH_DELETE(id_hh, watches->by_id, watch);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has it */
    HASH_DELETE(range_hh, watches->by_range, watch);
    free(watch->followed);
    free(watch);
}

/* Wakes and drops the waiter, unless it is still blocked. */
static void conclude(struct etcd_watches *watches, struct etcd_waiter *waiter,
                     enum etcd_verdict verdict)
{
    if (verdict == ETCD_STILL_BLOCKED)
        return;
    hfi_wake(&watches->etcd->base, waiter->id, verdict == ETCD_GRANTED ? waiter->token : 0);
    drop_waiter(watches, waiter);
}

static enum etcd_verdict tell(struct etcd_waiter *waiter, const struct etcd_change *change)
{
    return change->revision > waiter->revision ? hfi_etcd_blockers_apply(&waiter->blockers, change)
                                               : ETCD_STILL_BLOCKED;
}

/* Tells a waiter what its watch has heard since it read the queue. */
static void catch_up(struct etcd_watches *watches, struct etcd_waiter *waiter)
{
    const struct etcd_watch *watch = waiter->watch;
    enum etcd_verdict verdict =
        waiter->revision < watch->since ? ETCD_LOOK_AGAIN : ETCD_STILL_BLOCKED;
    size_t i = watch->change_count > REMEMBERED ? watch->change_count - REMEMBERED : 0;
    for (; i < watch->change_count; i++) {
        const struct etcd_change *change = &watch->changes[i % REMEMBERED];
        if (verdict == ETCD_STILL_BLOCKED)
            verdict = tell(waiter, change);
        else if (change->key == waiter->blockers.own_key)
            verdict = ETCD_LOOK_AGAIN;
    }
    conclude(watches, waiter, verdict);
}

bool hfi_etcd_watches_await(struct etcd_watches *watches, const struct hfi_claim *claim,
                            int64_t token, const struct etcd_blockers *blockers, int64_t revision)
{
    hfi_etcd_watches_forget(watches, claim->id);
    struct etcd_watch *watch =
        find_watch(watches, claim->name, blockers->only, blockers->shared, true);
    struct etcd_waiter *waiter = watch ? malloc(sizeof *waiter) : NULL;
    if (!waiter)
        return false;
    *waiter = (struct etcd_waiter){
        .watch = watch, .token = token, .revision = revision, .blockers = *blockers};
    waiter->blockers.only = NULL;
    memcpy(waiter->id, claim->id, sizeof waiter->id);
    HASH_ADD(hh, watches->waiters, id, HFI_CLAIM_ID_LENGTH, waiter);
    if (!waiter->hh.tbl) {
        free(waiter);
        return false;
    }
    DL_APPEND(watch->waiters, waiter);
    if (watch->live)
        catch_up(watches, waiter);
    return true;
}

void hfi_etcd_watches_forget(struct etcd_watches *watches, const char *claim_id)
{
    struct etcd_waiter *waiter = find_waiter(watches, claim_id);
    if (waiter)
        drop_waiter(watches, waiter);
}

const struct etcd_blockers *hfi_etcd_watches_blockers(struct etcd_watches *watches,
                                                      const char *claim_id)
{
    struct etcd_waiter *waiter = find_waiter(watches, claim_id);
    return waiter && waiter->watch->live ? &waiter->blockers : NULL;
}

bool hfi_etcd_watches_follow(struct etcd_watches *watches, const char *name, bool follow)
{
    struct etcd_watch *watch = find_watch(watches, name, NULL, true, follow);
    if (!watch)
        return false;
    if (!follow) {
        free(watch->followed);
        watch->followed = NULL;
    } else if (!watch->followed) {
        watch->followed = strdup(name);
    }
    return watch->followed && watch->live;
}

void hfi_etcd_watches_use(struct etcd_watches *watches, struct hfi_etcd_stream *stream)
{
    watches->stream = stream;
    for (struct etcd_watch *watch = watches->by_id; watch; watch = watch->id_hh.next) {
        if (watch->live && watch->followed)
            hfi_changed(&watches->etcd->base, watch->followed);
        watch->live = false;
        send_create(watches, watch);
    }
}

static void hear_created(struct etcd_watches *watches, struct etcd_watch *watch, int64_t revision)
{
    watch->live = true;
    watch->since = revision;
    watch->change_count = 0;
    struct etcd_waiter *waiter, *following;
    DL_FOREACH_SAFE(watch->waiters, waiter, following)
    {
        /* If the server is behind what the waiter has read, it may have gone back to a snapshot. */
        if (waiter->revision != revision)
            conclude(watches, waiter, ETCD_LOOK_AGAIN);
    }
}

static void hear_change(struct etcd_watches *watches, struct etcd_watch *watch,
                        const struct etcd_change *change)
{
    struct etcd_change *oldest = &watch->changes[watch->change_count % REMEMBERED];
    if (watch->change_count++ >= REMEMBERED)
        watch->since = oldest->revision;
    *oldest = *change;
    struct etcd_waiter *waiter, *following;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a waiter leaves the list as it is freed */
    DL_FOREACH_SAFE(watch->waiters, waiter, following)
    {
        conclude(watches, waiter, tell(waiter, change));
    }
}

/* One revision may delete a waiter's key after its blocker's, as revoking their lease does. So a
 * waiter hears of its own key first. */
static void hear_of_own_keys(struct etcd_watches *watches, struct etcd_watch *watch,
                             const Hfi__WatchResponse *response)
{
    struct etcd_change change;
    for (size_t i = 1; i < response->n_events; i++) {
        if (!hfi_etcd_change_of(response->events[i], &change) || !change.deleted)
            continue;
        struct etcd_waiter *waiter, *following;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a waiter leaves the list as it is freed */
        DL_FOREACH_SAFE(watch->waiters, waiter, following)
        {
            if (waiter->blockers.own_key == change.key)
                conclude(watches, waiter, ETCD_LOOK_AGAIN);
        }
    }
}

bool hfi_etcd_watches_hear(struct etcd_watches *watches, const Hfi__WatchResponse *response)
{
    struct etcd_watch *watch;
    HASH_FIND(id_hh, watches->by_id, &response->watch_id, sizeof response->watch_id, watch);
    if (response->canceled || response->compact_revision)
        return !watch && !response->created;
    if (!watch)
        return true;
    if (response->created && !response->header)
        return false;
    if (response->created)
        hear_created(watches, watch, response->header->revision);
    hear_of_own_keys(watches, watch, response);
    struct etcd_change change;
    for (size_t i = 0; i < response->n_events; i++)
        if (hfi_etcd_change_of(response->events[i], &change))
            hear_change(watches, watch, &change);
    if (watch->followed)
        hfi_changed(&watches->etcd->base, watch->followed);
    return true;
}

void hfi_etcd_watches_prune(struct etcd_watches *watches)
{
    hfi_time now = hfi_now();
    struct etcd_watch *watch, *following;
    HASH_ITER(id_hh, watches->by_id, watch, following)
    {
        if (watch->waiters || watch->followed || now < hfi_after(watch->last_used, LINGER_MS))
            continue;
        send_cancel(watches, watch);
        drop_watch(watches, watch); /* NOLINT(clang-analyzer-unix.Malloc): uthash moves on */
    }
}

void hfi_etcd_watches_clear(struct etcd_watches *watches)
{
    while (watches->by_id)
        drop_watch(watches, watches->by_id); /* NOLINT(clang-analyzer-unix.Malloc): as above */
}
