#include "store/zookeeper/watch.h"

#include "store/zookeeper/path.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/watched.h"

/* The look that this leaves finds a server that has gone silent, or lost its quorum. */
enum { WATCHED_POLL_MS = 5000 };

/* Only "exists" can watch a node that is absent. It goes first, so a node that comes or goes
 * between the two fires it. */
static hf_status set_watches(struct zk_store *zk, const char *path, const struct hfi_call *call)
{
    struct zk_request requests[] = {{ZK_EXISTS, path, .watch = true},
                                    {ZK_CHILDREN, path, .watch = true}};
    hf_status status = hfi_zk_run(zk, requests, 2, NULL, call);
    hfi_zk_free_replies(requests, 2);
    for (size_t i = 0; i < 2 && status == HF_OK; i++)
        if (requests[i].reply.rc == ZNOAUTH)
            status = hfi_zk_refused(zk, &requests[i]);
    return status;
}

hf_status hfi_zk_watch(struct hfi_store *store, const char *name, int64_t *poll_ms,
                       const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    char path[ZK_PATH_SIZE];
    hf_status status = hfi_zk_lock_path(zk, name, path);
    if (status != HF_OK)
        return status;
    enum zk_arming arming = hfi_zk_watched_arm(zk, name, path);
    if (arming == ZK_TO_BE_SET && (status = set_watches(zk, path, call)) != HF_OK)
        hfi_zk_watched_disarm(zk, path);
    if (status == HF_OK && arming != ZK_NO_ROOM)
        *poll_ms = WATCHED_POLL_MS;
    return status;
}

void hfi_zk_unwatch(struct hfi_store *store, const char *name)
{
    struct zk_store *zk = (struct zk_store *)store;
    char path[ZK_PATH_SIZE];
    if (hfi_zk_lock_path(zk, name, path) == HF_OK)
        hfi_zk_watched_remove(zk, path);
}
