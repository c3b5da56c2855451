#include "store/zookeeper/waiters.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#include "store/zookeeper/queue.h"

enum { STAMP_AFTER_MS = 50 };

enum waiter_state { WATCHING, WOKEN, GRANTED };

struct zk_waiter {
    struct zk_waiter *next_by_id;
    struct zk_waiter *prev, *next; /* in the list for its state */
    enum waiter_state state;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    int64_t token;
    hfi_time stamp_at;
    size_t description_size;
    char *description; /* these two point into `path`'s block */
    char *watched;
    char path[];
};

/* A session has about 10,000 claims at most, so the tables need not grow. */
static size_t bucket_of(const char *text)
{
    unsigned hash;
    HASH_VALUE(text, strlen(text), hash);
    return hash % ZK_WAITER_BUCKETS;
}

static struct zk_waiter *find(const struct zk_store *zk, const char *id)
{
    struct zk_waiter *waiter = zk->waiters.by_id[bucket_of(id)];
    while (waiter && strcmp(waiter->id, id) != 0)
        waiter = waiter->next_by_id;
    return waiter;
}

static void set_state(struct zk_store *zk, struct zk_waiter *waiter, enum waiter_state state)
{
    struct zk_waiter **watchers = &zk->waiters.by_watched[bucket_of(waiter->watched)];
    if (waiter->state == WATCHING)
        DL_DELETE(*watchers, waiter);
    else if (waiter->state == GRANTED)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): drop() unlinks a waiter before freeing it */
        DL_DELETE(zk->waiters.granted, waiter);
    waiter->state = state;
    if (state == WATCHING) {
        DL_APPEND(*watchers, waiter);
    } else if (state == GRANTED) {
        waiter->stamp_at = hfi_after(hfi_now(), STAMP_AFTER_MS);
        DL_APPEND(zk->waiters.granted, waiter);
    }
}

/* NULL is allowed. */
static void drop(struct zk_store *zk, struct zk_waiter *waiter)
{
    if (!waiter)
        return;
    set_state(zk, waiter, WOKEN);
    struct zk_waiter **link = &zk->waiters.by_id[bucket_of(waiter->id)];
    while (*link != waiter)
        link = &(*link)->next_by_id;
    *link = waiter->next_by_id;
    zk->waiters.count--;
    free(waiter);
}

hf_status hfi_zk_waiter_add(struct zk_store *zk, const struct hfi_claim *claim, const char *path,
                            const char *watched, int64_t token)
{
    char description[ZK_DESCRIPTION_SIZE];
    size_t size = hfi_zk_describe(claim, description);
    struct zk_waiter *waiter = malloc(sizeof *waiter + size + strlen(path) + strlen(watched) + 2);
    if (!waiter)
        return hfi_no_memory();
    *waiter = (struct zk_waiter){.state = WOKEN, .token = token, .description_size = size};
    memcpy(waiter->id, claim->id, sizeof waiter->id);
    waiter->description = stpcpy(waiter->path, path) + 1;
    waiter->watched = mempcpy(waiter->description, description, size);
    stpcpy(waiter->watched, watched);

    pthread_mutex_lock(&zk->mutex);
    drop(zk, find(zk, claim->id));
    LL_PREPEND2(zk->waiters.by_id[bucket_of(claim->id)], waiter, next_by_id);
    zk->waiters.count++;
    set_state(zk, waiter, WATCHING);
    if (zk->session && zk->session->idle)
        hfi_unpark(&zk->session->parker);
    pthread_mutex_unlock(&zk->mutex);
    return HF_OK;
}

bool hfi_zk_waiter_is_watching(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    const struct zk_waiter *waiter = find(zk, id);
    bool watching = waiter && waiter->state == WATCHING;
    pthread_mutex_unlock(&zk->mutex);
    return watching;
}

bool hfi_zk_waiter_watch_without_grant(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_waiter *waiter = find(zk, id);
    bool watching = waiter && waiter->state == WATCHING;
    if (watching)
        waiter->token = 0;
    pthread_mutex_unlock(&zk->mutex);
    return watching;
}

void hfi_zk_waiter_granted(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_waiter *waiter = find(zk, id);
    if (waiter)
        set_state(zk, waiter, GRANTED);
    pthread_mutex_unlock(&zk->mutex);
}

void hfi_zk_waiter_remove(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    drop(zk, find(zk, id));
    pthread_mutex_unlock(&zk->mutex);
}

void hfi_zk_waiters_clear(struct zk_store *zk)
{
    for (size_t i = 0; i < ZK_WAITER_BUCKETS; i++) {
        for (struct zk_waiter *waiter = zk->waiters.by_id[i], *next; waiter; waiter = next) {
            next = waiter->next_by_id;
            free(waiter);
        }
    }
    zk->waiters = (struct zk_waiters){0};
}

bool hfi_zk_waiters_watch(const struct zk_store *zk, const char *path)
{
    const struct zk_waiter *waiter = zk->waiters.by_watched[bucket_of(path)];
    while (waiter && strcmp(waiter->watched, path) != 0)
        waiter = waiter->next;
    return waiter != NULL;
}

void hfi_zk_waiters_notify(struct zk_store *zk, const char *path, bool deleted)
{
    struct zk_waiter *waiter = zk->waiters.by_watched[bucket_of(path)];
    for (struct zk_waiter *next; waiter; waiter = next) {
        next = waiter->next;
        if (strcmp(waiter->watched, path) != 0)
            continue;
        int64_t token = deleted ? waiter->token : 0;
        set_state(zk, waiter, token ? GRANTED : WOKEN);
        hfi_wake(&zk->base, waiter->id, token);
    }
}

/* A grant by message did not look at the claim's own node, which an operator may have deleted. */
static void on_stamped(int rc, const struct Stat *stat, const void *data)
{
    (void)stat;
    struct zk_session *session = (struct zk_session *)data;
    pthread_mutex_lock(&session->zk->mutex);
    session->stamps_pending--;
    if (rc == ZNONODE)
        hfi_reconnected(&session->zk->base);
    pthread_mutex_unlock(&session->zk->mutex);
}

bool hfi_zk_waiters_stamp(struct zk_session *session, hfi_time now)
{
    struct zk_store *zk = session->zk;
    struct zk_waiter *waiter = zk->waiters.granted;
    for (struct zk_waiter *next; waiter && waiter->stamp_at <= now; waiter = next) {
        next = waiter->next;
        /* Only version 0 is stamped, since a later one has a new label. */
        int rc = zoo_aset(session->handle, waiter->path, waiter->description,
                          (int)waiter->description_size, 0, on_stamped, session);
        session->stamps_pending += rc == ZOK;
        drop(zk, waiter);
    }
    return zk->waiters.count > 0;
}
