#include "store/zookeeper/tree.h"

#include <string.h>

#include "store/zookeeper/path.h"
#include "store/zookeeper/request.h"

hf_status hfi_zk_make_path(struct zk_store *zk, const char *path, size_t lasting,
                           const struct hfi_call *call)
{
    /* Up to the first ancestor that exists, and down again. */
    char part[ZK_PATH_SIZE];
    for (size_t length = strlen(path);;) {
        *(char *)mempcpy(part, path, length) = '\0';
        struct zk_request create = {ZK_CREATE, part, .mode = length > lasting ? ZOO_CONTAINER : 0};
        hf_status status = hfi_zk_run(zk, &create, 1, NULL, call);
        if (status != HF_OK)
            return status;
        hfi_zk_free_replies(&create, 1);

        size_t parent = (size_t)(strrchr(part, '/') - part);
        if (create.reply.rc == ZNONODE && parent > 0)
            length = parent;
        else if (create.reply.rc != ZOK && create.reply.rc != ZNODEEXISTS)
            return hfi_zk_refused(zk, &create);
        else if (path[length])
            length += 1 + strcspn(path + length + 1, "/");
        else
            return HF_OK;
    }
}

hf_status hfi_zk_pass_under(struct zk_store *zk, const char *parent, int64_t *unix_ms,
                            const struct hfi_call *call)
{
    char path[ZK_PATH_SIZE];
    snprintf(path, sizeof path, "%s/.holdfast-%s", parent, zk->base.client_id);
    /* In a transaction, only setting data reports the time. */
    zoo_op_t steps[3];
    zoo_create_op_init(&steps[0], path, "", 0, zk->acl, 0, NULL, 0);
    zoo_set_op_init(&steps[1], path, "", 0, -1, NULL);
    zoo_delete_op_init(&steps[2], path, -1);
    struct zk_request request = {ZK_MULTI, *parent ? parent : "/", .size = 3, .steps = steps};
    hf_status status = hfi_zk_run(zk, &request, 1, NULL, call);
    if (status != HF_OK)
        return status;
    if (request.reply.rc != ZOK)
        return request.reply.rc == ZNONODE ? HF_NOT_FOUND : hfi_zk_refused(zk, &request);
    *unix_ms = request.reply.stat.mtime;
    return HF_OK;
}
