#include "store/zookeeper/wait.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "store/zookeeper/path.h"
#include "store/zookeeper/queue.h"

enum { STAMP_AFTER_MS = 50 };

struct zk_wait {
    struct zk_wait *next;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    int64_t token;
    bool quiet;
    hfi_time stamp_at;
    char description[ZK_DESCRIPTION_SIZE];
    char path[ZK_PATH_SIZE];
    char watched[ZK_PATH_SIZE];
};

static struct zk_wait *find(const struct zk_store *zk, const char *id)
{
    struct zk_wait *wait = zk->waits;
    while (wait && id && strcmp(wait->id, id) != 0)
        wait = wait->next;
    return wait;
}

static void drop(struct zk_store *zk, struct zk_wait *wait)
{
    LL_DELETE(zk->waits, wait);
    free(wait);
}

hf_status hfi_zk_wait_on(struct zk_store *zk, const struct hfi_claim *claim, const char *path,
                         const char *watched, int64_t token)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_wait *wait = find(zk, claim->id);
    if (!wait && (wait = malloc(sizeof *wait))) {
        memcpy(wait->id, claim->id, sizeof wait->id);
        hfi_zk_describe(claim, wait->description);
        LL_PREPEND(zk->waits, wait);
    }
    if (wait) {
        wait->token = token;
        wait->quiet = true;
        wait->stamp_at = HFI_NEVER;
        stpcpy(wait->path, path);
        stpcpy(wait->watched, watched);
        if (zk->session && zk->session->dozing)
            hfi_unpark(&zk->session->parker);
    }
    pthread_mutex_unlock(&zk->mutex);
    return wait ? HF_OK : hfi_no_memory();
}

bool hfi_zk_wait_is_quiet(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    const struct zk_wait *wait = find(zk, id);
    bool quiet = wait && wait->quiet;
    pthread_mutex_unlock(&zk->mutex);
    return quiet;
}

void hfi_zk_wait_granted(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    struct zk_wait *wait = find(zk, id);
    if (wait) {
        wait->quiet = false;
        wait->stamp_at = hfi_after(hfi_now(), STAMP_AFTER_MS);
    }
    pthread_mutex_unlock(&zk->mutex);
}

void hfi_zk_wait_forget(struct zk_store *zk, const char *id)
{
    pthread_mutex_lock(&zk->mutex);
    for (struct zk_wait *wait; (wait = find(zk, id));)
        drop(zk, wait);
    pthread_mutex_unlock(&zk->mutex);
}

void hfi_zk_wait_notify(struct zk_store *zk, const char *path, bool deleted)
{
    for (struct zk_wait *wait = zk->waits; wait; wait = wait->next) {
        if (!wait->quiet || strcmp(wait->watched, path) != 0)
            continue;
        wait->quiet = false;
        if (deleted && wait->token)
            wait->stamp_at = hfi_after(hfi_now(), STAMP_AFTER_MS);
        hfi_wake(&zk->base, wait->id, deleted ? wait->token : 0);
    }
}

/* A grant by message did not look at the claim's own node, which an operator may have deleted. */
static void on_stamped(int rc, const struct Stat *stat, const void *store)
{
    (void)stat;
    if (rc == ZNONODE)
        hfi_reconnected((struct hfi_store *)store);
}

bool hfi_zk_wait_stamp(struct zk_session *session, hfi_time now)
{
    struct zk_store *zk = session->zk;
    for (struct zk_wait *wait = zk->waits, *next; wait; wait = next) {
        next = wait->next;
        if (wait->stamp_at > now)
            continue;
        zoo_aset(session->handle, wait->path, wait->description, (int)strlen(wait->description), -1,
                 on_stamped, &zk->base);
        drop(zk, wait);
    }
    return zk->waits != NULL;
}
