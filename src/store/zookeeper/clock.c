#include "store/zookeeper/clock.h"

#include <string.h>

#include "store/zookeeper/path.h"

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

hf_status hfi_zk_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    hf_status status = time_at_records(zk, unix_ms, call);
    if (status != HF_DENIED)
        return status;
    /* A user who may create nodes but not delete them has every right in a folder that it makes. */
    char folder[ZK_PATH_SIZE];
    status = hfi_zk_make_path(zk, hfi_zk_records_path(zk, folder), SIZE_MAX, call);
    return status == HF_OK ? time_at_records(zk, unix_ms, call) : status;
}
