#include "store/zookeeper/page.h"

#include <stdlib.h>
#include <string.h>

#include "store/zookeeper/clock.h"
#include "store/zookeeper/watched.h"

hf_status hfi_zk_page_init(struct zk_page *page, struct hfi_store *store, size_t capacity)
{
    *page = (struct zk_page){.zk = (struct zk_store *)store,
                             .locks = calloc(capacity, sizeof *page->locks),
                             .listings = calloc(capacity + 1, sizeof *page->listings)};
    if (!page->locks || !page->listings)
        return hfi_no_memory();
    page->listings[0].verb = ZK_CONFIRM;
    return HF_OK;
}

void hfi_zk_page_clear(struct zk_page *page)
{
    for (size_t i = 0; i < page->count; i++) {
        free(page->locks[i].queue.places);
        hfi_zk_free_replies(&page->listings[i + 1], 1);
    }
    hfi_zk_free_replies(page->reads, page->read_count);
    free(page->reads);
    free(page->read_paths);
    page->reads = NULL;
    page->read_paths = NULL;
    page->count = page->read_count = 0;
}

void hfi_zk_page_free(struct zk_page *page)
{
    hfi_zk_page_clear(page);
    free(page->locks);
    free(page->listings);
}

hf_status hfi_zk_page_add(struct zk_page *page, const char *name)
{
    struct zk_lock *lock = &page->locks[page->count];
    stpcpy(lock->name, name);
    lock->queue = (struct zk_queue){0};
    page->listings[++page->count] = (struct zk_request){ZK_CHILDREN, .path = lock->path};
    return hfi_zk_lock_path(page->zk, name, lock->path);
}

static hf_status read_claims(struct zk_page *page, size_t count, size_t bytes,
                             const struct hfi_call *call)
{
    page->reads = calloc(count, sizeof *page->reads);
    char *path = page->read_paths = malloc(bytes);
    if (!page->reads || !path)
        return hfi_no_memory();
    for (struct zk_lock *lock = page->locks; lock < page->locks + page->count; lock++) {
        lock->reads = page->reads + page->read_count;
        size_t watches = hfi_zk_is_watched(page->zk, lock->path) ? hfi_zk_holders(&lock->queue) : 0;
        for (size_t i = 0; i < lock->queue.count; i++) {
            page->reads[page->read_count++] =
                (struct zk_request){ZK_GET, path, .watch = i < watches};
            path += sprintf(path, "%s/%s", lock->path, lock->queue.places[i].node) + 1;
        }
    }
    return hfi_zk_run(page->zk, page->reads, count, NULL, call);
}

hf_status hfi_zk_page_read(struct zk_page *page, bool strict, const struct hfi_call *call)
{
    hf_status status = hfi_zk_run(page->zk, page->listings, page->count + 1, NULL, call);
    page->listings[0].verb = ZK_SKIP;
    size_t count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < page->count && status == HF_OK; i++) {
        struct zk_lock *lock = &page->locks[i];
        const struct zk_reply *listing = &page->listings[i + 1].reply;
        if (strict && listing->rc == ZNOAUTH)
            return hfi_zk_refused(page->zk, &page->listings[i + 1]);
        status = hfi_zk_parse_queue(page->zk->layout, lock->path, listing->children, listing->size,
                                    strict, &lock->queue);
        count += lock->queue.count;
        bytes += lock->queue.count * (strlen(lock->path) + ZK_NODE_MAX + 2);
    }
    if (status == HF_OK && count > 0)
        status = read_claims(page, count, bytes, call);

    /* Leaves out the claims that went between the two round trips. */
    for (size_t i = 0; i < page->count && status == HF_OK; i++) {
        struct zk_lock *lock = &page->locks[i];
        size_t kept = 0;
        for (size_t j = 0; j < lock->queue.count; j++) {
            if (lock->reads[j].reply.rc == ZNONODE)
                continue;
            struct zk_request read = lock->reads[j];
            lock->reads[j] = lock->reads[kept];
            lock->reads[kept] = read;
            lock->queue.places[kept++] = lock->queue.places[j];
        }
        lock->queue.count = kept;
    }
    return status;
}

static void learn_epoch(struct zk_page *page, const struct zk_lock *lock,
                        const struct hfi_call *call)
{
    page->asked_time = true;
    if (hfi_zk_watched_recall_epoch(page->zk, lock->path, &page->epoch_ms))
        return;
    int64_t ms;
    hf_status status = hfi_zk_time_at_lock(page->zk, lock->path, &ms, call);
    if (status == HF_OK && ms > 0)
        page->epoch_ms = ms - hfi_now() / HFI_MS;
    if (status == HF_OK || status == HF_DENIED)
        hfi_zk_watched_keep_epoch(page->zk, lock->path, page->epoch_ms);
}

/* How long ago a node was written, or -1 for a client that may not ask the time. */
static int64_t age_ms(struct zk_page *page, const struct zk_lock *lock, const struct Stat *stat,
                      const struct hfi_call *call)
{
    int64_t ms;
    if (!page->asked_time)
        learn_epoch(page, lock, call);
    if (!page->epoch_ms || __builtin_sub_overflow(page->epoch_ms, stat->mtime, &ms) ||
        __builtin_add_overflow(ms, hfi_now() / HFI_MS, &ms))
        return -1;
    return hfi_max(ms, 0);
}

hf_status hfi_zk_page_show(struct zk_page *page, const struct zk_lock *lock,
                           struct hfi_visitor *visitor, const struct hfi_call *call)
{
    size_t count = lock->queue.count;
    if (count == 0)
        return HF_OK;
    char(*ids)[HFI_CLAIM_ID_LENGTH + 1];
    hf_claim_info *claims = calloc(count, sizeof *claims + sizeof *ids);
    if (!claims)
        return hfi_no_memory();
    ids = (void *)(claims + count);
    size_t holders = hfi_zk_holders(&lock->queue);
    for (size_t i = 0; i < count; i++) {
        const struct zk_place *place = &lock->queue.places[i];
        const struct zk_reply *reply = &lock->reads[i].reply;
        bool held = i < holders;
        bool has_age = held && reply->stat.ephemeralOwner; /* a persistent node may be data */
        claims[i] =
            (hf_claim_info){.id = hfi_zk_node_id(place->node, ids[i]) ? ids[i] : place->node,
                            .mode = place->mode,
                            .limit = place->limit,
                            .held = held,
                            .token = hfi_zk_token(page->zk->layout, &reply->stat),
                            .held_ms = has_age ? age_ms(page, lock, &reply->stat, call) : -1,
                            .lease_left_ms = -1};
        if (reply->value)
            hfi_zk_parse_description(place, reply->value, reply->size, &claims[i]);
    }
    page->visitor_done = !visitor->visit(visitor, lock->name, claims, count);
    free(claims);
    return HF_OK;
}
