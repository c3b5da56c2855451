#include "store/zookeeper/watched.h"

#define HASH_NONFATAL_OOM 1
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "store/zookeeper/waiters.h"

/* A reconnect sends all of a session's watches in one request, which must fit jute.maxbuffer. */
enum { WATCH_BYTES_MAX = 512 * 1024, CLAIM_NODE_BYTES = 80 };

enum { EPOCH_KEPT_MS = 10 * 60 * 1000 };

struct zk_watched {
    UT_hash_handle hh;
    enum { IN_USE, REMOVED, REMOVAL_SENT } state;
    bool armed; /* its watches have been asked for, and none has fired since */
    int64_t epoch_ms;
    hfi_time epoch_until;
    char *name; /* points into `path`'s block */
    char path[];
};

/* Of the lock's two watches, and that on one holder. */
static size_t watch_bytes(const char *path)
{
    return 3 * strlen(path) + CLAIM_NODE_BYTES;
}

static struct zk_watched *find(const struct zk_store *zk, const char *path, size_t length)
{
    struct zk_watched *it;
    HASH_FIND(hh, zk->watched, path, length, it);
    return it;
}

static struct zk_watched *find_in_use(const struct zk_store *zk, const char *path, size_t length)
{
    struct zk_watched *it = find(zk, path, length);
    return it && it->state == IN_USE ? it : NULL;
}

static struct zk_watched *add(struct zk_store *zk, const char *name, const char *path)
{
    size_t length = strlen(path);
    if (zk->watch_bytes + watch_bytes(path) > WATCH_BYTES_MAX)
        return NULL;
    struct zk_watched *it = calloc(1, sizeof *it + length + 1 + strlen(name) + 1);
    if (!it)
        return NULL;
    it->name = stpcpy(it->path, path) + 1;
    stpcpy(it->name, name);
    HASH_ADD_KEYPTR(hh, zk->watched, it->path, length, it);
    if (!it->hh.tbl) {
        free(it);
        return NULL;
    }
    zk->watch_bytes += watch_bytes(path);
    return it;
}

enum zk_arming hfi_zk_watched_arm(struct zk_store *zk, const char *name, const char *path)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_watched *it = find(zk, path, strlen(path));
    if (!it)
        it = add(zk, name, path);
    enum zk_arming arming = ZK_NO_ROOM;
    if (it) {
        arming = it->armed ? ZK_ALREADY_SET : ZK_TO_BE_SET;
        it->state = IN_USE;
        it->armed = true;
    }
    pthread_mutex_unlock(&zk->mutex);
    return arming;
}

void hfi_zk_watched_disarm(struct zk_store *zk, const char *path)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_watched *it = find(zk, path, strlen(path));
    if (it)
        it->armed = false;
    pthread_mutex_unlock(&zk->mutex);
}

void hfi_zk_watched_remove(struct zk_store *zk, const char *path)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_watched *it = find_in_use(zk, path, strlen(path));
    if (it) {
        it->state = REMOVED;
        it->armed = false;
        zk->watches_to_sweep = true;
    }
    pthread_mutex_unlock(&zk->mutex);
}

bool hfi_zk_is_watched(struct zk_store *zk, const char *path)
{
    pthread_mutex_lock(&zk->mutex);
    bool watched = find_in_use(zk, path, strlen(path)) != NULL;
    pthread_mutex_unlock(&zk->mutex);
    return watched;
}

bool hfi_zk_watched_recall_epoch(struct zk_store *zk, const char *path, int64_t *epoch_ms)
{
    pthread_mutex_lock(&zk->mutex);
    const struct zk_watched *it = find_in_use(zk, path, strlen(path));
    bool recent = it && hfi_now() < it->epoch_until;
    if (recent)
        *epoch_ms = it->epoch_ms;
    pthread_mutex_unlock(&zk->mutex);
    return recent;
}

void hfi_zk_watched_keep_epoch(struct zk_store *zk, const char *path, int64_t epoch_ms)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_watched *it = find_in_use(zk, path, strlen(path));
    if (it) {
        it->epoch_ms = epoch_ms;
        it->epoch_until = hfi_after(hfi_now(), EPOCH_KEPT_MS);
    }
    pthread_mutex_unlock(&zk->mutex);
}

void hfi_zk_watched_notify(struct zk_store *zk, const char *path, int type)
{
    struct zk_watched *it = find_in_use(zk, path, strlen(path));
    if (it) {
        it->armed = false;
        hfi_changed(&zk->base, it->name);
    }
    /* A holder has changed its data. Its going fires the watch on the list of claims. */
    const char *slash = type == ZOO_CHANGED_EVENT ? strrchr(path, '/') : NULL;
    if (slash && (it = find_in_use(zk, path, (size_t)(slash - path))))
        hfi_changed(&zk->base, it->name);
}

void hfi_zk_watched_reset(struct zk_store *zk)
{
    for (struct zk_watched *it = zk->watched; it; it = it->hh.next)
        it->armed = false;
    if (zk->watched)
        hfi_changed(&zk->base, NULL);
}

static void on_removed(int rc, const void *data)
{
    struct zk_session *session = (struct zk_session *)data;
    pthread_mutex_lock(&session->zk->mutex);
    session->removals_pending--;
    session->removal_lost |= rc == ZCONNECTIONLOSS || rc == ZOPERATIONTIMEOUT;
    pthread_mutex_unlock(&session->zk->mutex);
}

static void remove_watch(struct zk_session *session, const char *path, ZooWatcherType type)
{
    /* The header has one star too many: libzookeeper calls the pointer that it is given. */
    union {
        void_completion_t function;
        void_completion_t *declared;
    } completion = {on_removed};
    int rc = zoo_aremove_all_watches(session->handle, path, type, 0, completion.declared, session);
    session->removals_pending += rc == ZOK;
    session->removal_lost |= rc != ZOK;
}

/* A watch on a holder's node is left: it ends with that node. */
void hfi_zk_watched_sweep(struct zk_session *session)
{
    struct zk_store *zk = session->zk;
    if (!zk->watches_to_sweep || session->removals_pending > 0)
        return;
    bool lost = session->removal_lost;
    zk->watches_to_sweep = session->removal_lost = false;
    for (struct zk_watched *next, *it = zk->watched; it; it = next) {
        next = it->hh.next;
        if (it->state == REMOVAL_SENT && !lost) {
            zk->watch_bytes -= watch_bytes(it->path);
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only the first entry has no `prev` */
            HASH_DEL(zk->watched, it);
            free(it);
        } else if (it->state != IN_USE) {
            remove_watch(session, it->path, ZWATCHTYPE_DATA);
            /* A session has one watch on a list of children, and a waiter may share it. */
            if (!hfi_zk_waiters_watch(zk, it->path))
                remove_watch(session, it->path, ZWATCHTYPE_CHILD);
            it->state = REMOVAL_SENT;
            zk->watches_to_sweep = true;
        }
    }
}

void hfi_zk_watched_clear(struct zk_store *zk)
{
    struct zk_watched *it = zk->watched;
    HASH_CLEAR(hh, zk->watched);
    for (struct zk_watched *next; it; it = next) {
        next = it->hh.next;
        free(it);
    }
}
