#include "store/zookeeper/clock.h"

#include <string.h>

#include "store/zookeeper/path.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/tree.h"

/* Tries the records' folder, which is holdfast's own, and then the nearest ancestor that exists. */
static hf_status time_at_records(struct zk_store *zk, int64_t *unix_ms, const struct hfi_call *call)
{
    char path[ZK_PATH_SIZE];
    hf_status status = hfi_zk_pass_under(zk, hfi_zk_records_path(zk, path), unix_ms, call);
    for (bool higher = status == HF_NOT_FOUND || status == HF_DENIED; higher;
         higher = status == HF_NOT_FOUND && *path) {
        *strrchr(path, '/') = '\0';
        status = hfi_zk_pass_under(zk, path, unix_ms, call);
    }
    return status == HF_NOT_FOUND ? hfi_fail(HF_UNAVAILABLE, "the server has no root") : status;
}

hf_status hfi_zk_time_at_lock(struct zk_store *zk, const char *lock, int64_t *unix_ms,
                              const struct hfi_call *call)
{
    hf_status status = hfi_zk_pass_under(zk, lock, unix_ms, call);
    return status == HF_NOT_FOUND || status == HF_DENIED ? time_at_records(zk, unix_ms, call)
                                                         : status;
}

/* For a user who may write there but not delete. A folder with data is not one that holdfast made.
 */
static hf_status rewrite_empty_folder(struct zk_store *zk, const char *folder, int64_t *unix_ms,
                                      const struct hfi_call *call)
{
    struct zk_request look = {ZK_EXISTS, .path = folder};
    hf_status status = hfi_zk_run(zk, &look, 1, NULL, call);
    if (status != HF_OK)
        return status;
    if (look.reply.rc != ZOK || look.reply.stat.dataLength > 0)
        return hfi_fail(HF_DENIED, "no permission to create and delete a child of %s", folder);
    zoo_op_t step;
    zoo_set_op_init(&step, folder, "", 0, -1, NULL);
    struct zk_request write = {ZK_MULTI, folder, .size = 1, .steps = &step};
    status = hfi_zk_run(zk, &write, 1, NULL, call);
    if (status != HF_OK)
        return status;
    *unix_ms = write.reply.stat.mtime;
    return write.reply.rc == ZOK ? HF_OK : hfi_zk_refused(zk, &write);
}

hf_status hfi_zk_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    hf_status status = time_at_records(zk, unix_ms, call);
    if (status != HF_DENIED)
        return status;
    /* A user who may create nodes but not delete them has every right in a folder that it makes. */
    char folder[ZK_PATH_SIZE];
    status = hfi_zk_make_path(zk, hfi_zk_records_path(zk, folder), SIZE_MAX, call);
    if (status == HF_OK)
        status = time_at_records(zk, unix_ms, call);
    return status == HF_DENIED ? rewrite_empty_folder(zk, folder, unix_ms, call) : status;
}
